"""Validate a document against a model, and turn pydantic's errors into messages with a `file:line`."""

import difflib
import types
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ortbuild.errors import BadInput
from ortbuild.yamlfile.document import Document, Text, origin_of

Model = TypeVar("Model", bound=BaseModel)

_MAX_QUOTED_CHARACTERS = 60
_MAX_LINE_LENGTH = 1000
_MAX_LISTED_MISTAKES = 50
# Types that wrap other types without adding a level of keys.
_WRAPPER_TYPES = (Annotated, Union, types.UnionType, tuple)


class ListItemError(ValueError):
    """An error in one item, raised by a validator of a whole list so that the message has that item's line."""

    def __init__(self, item: object, problem: str) -> None:
        super().__init__(problem)
        self.origin = item.origin if isinstance(item, Text) else None


def validate(model: type[Model], document: Document, name: str, fix: str) -> Model:
    """Return `document` as an instance of `model`, or raise one BadInput that lists the mistakes.

    `name` stands in for the place of a mistake that has no line of its own.
    """
    try:
        return model.model_validate(document)
    except ValidationError as validation_error:
        errors = validation_error.errors()

    lines = []
    for error in errors[:_MAX_LISTED_MISTAKES]:
        origin = _origin_of_error(error, document, name)
        line = f"{origin}: {_describe_error(error, model)}"
        if len(line) > _MAX_LINE_LENGTH:
            line = f"{line[:_MAX_LINE_LENGTH]}..."
        if line not in lines:
            lines.append(line)

    if len(errors) > _MAX_LISTED_MISTAKES:
        lines.append(f"... and {len(errors) - _MAX_LISTED_MISTAKES:,} more.")
    raise BadInput("\n".join(lines), fix)


def suggestion(word: str, known: Sequence[str]) -> str:
    """Return a sentence that offers the known word closest to `word`, or all of them if none is close."""
    close_matches = difflib.get_close_matches(word.lower(), known, n=1)
    if close_matches:
        return f"Did you mean `{close_matches[0]}`?"
    return f"Choose from: {', '.join(known)}."


def _origin_of_error(error: ErrorDetails, document: Document, default: str) -> str:
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, ListItemError) and cause.origin:
        return cause.origin
    return origin_of(document, error["loc"], default)


def _describe_error(error: ErrorDetails, model: type[BaseModel]) -> str:
    keys = [key for key in error["loc"] if isinstance(key, str)]  # without the positions in lists
    dotted_key = ".".join(keys)

    if error["type"] == "extra_forbidden":
        *parent_keys, unknown_key = keys
        allowed_keys = _allowed_keys(model, parent_keys)
        return f"unknown key `{dotted_key}`. {suggestion(unknown_key, allowed_keys)}"
    if error["type"] == "missing":
        return f"`{dotted_key}` is missing."

    problem = _describe_bad_value(error)
    return f"`{dotted_key}`: {problem}" if dotted_key else problem


def _describe_bad_value(error: ErrorDetails) -> str:
    if error["type"] == "value_error":  # raised by one of our own validators
        return error["msg"].removeprefix("Value error, ")

    given = repr(error["input"])[:_MAX_QUOTED_CHARACTERS]
    if error["type"] in ("model_type", "dict_type"):
        return f"expected `key: value` lines, not {given}."
    expectation = error["msg"].replace("Input should be", "expected")
    return f"{expectation}, not {given}."


def _allowed_keys(annotation: Any, parent_keys: Sequence[str]) -> list[str]:
    """Follow `parent_keys` into a type, and return the keys of the model that is found there."""
    generic_type = get_origin(annotation)

    if generic_type is dict:
        _, value_type = get_args(annotation)
        return _allowed_keys(value_type, parent_keys[1:])

    if generic_type in _WRAPPER_TYPES:
        candidates = (_allowed_keys(wrapped_type, parent_keys) for wrapped_type in get_args(annotation))
        return next(filter(None, candidates), [])

    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    if not is_model:
        return []

    field_types = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    if not parent_keys:
        return list(field_types)
    return _allowed_keys(field_types[parent_keys[0]], parent_keys[1:])
