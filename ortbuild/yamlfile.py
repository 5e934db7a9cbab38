"""YAML to strict models, with text kept as typed and `file:line` in every error."""

import difflib
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias, TypeVar, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from ortbuild.errors import BadInput

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000
MAX_DEPTH = 32
_NULLS = {"", "~", "null", "Null", "NULL"}


class Text(str):
    """A key or scalar that knows where it was written."""

    origin: str
    folder: Path

    @classmethod
    def at(cls, value: str, origin: str, folder: Path) -> Self:
        text = cls(value)
        text.origin, text.folder = origin, folder
        return text


class ValueAt(ValueError):
    """A mistake in one item of a list that is judged as a whole."""

    def __init__(self, item: object, problem: str) -> None:
        super().__init__(problem)
        self.origin: str | None = getattr(item, "origin", None)


Value: TypeAlias = "str | list[Value] | dict[str, Value] | None"
Document: TypeAlias = dict[str, Value]
T = TypeVar("T")


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list, for which one value may stand."""

Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


_files_read: ContextVar[list[Path] | None] = ContextVar("files_read", default=None)


@contextmanager
def noting_files() -> Iterator[list[Path]]:
    """Collects the files that are read meanwhile: recipes, their bases, and targets."""
    token = _files_read.set(files := list[Path]())
    try:
        yield files
    finally:
        _files_read.reset(token)


def read(path: Path) -> Document:
    if (files := _files_read.get()) is not None:
        files.append(path.absolute())
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(content) > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES:,} bytes.", "Check that this is the right file.")
    document = parse(content, str(path), path.absolute().parent)
    if not isinstance(document, dict):
        raise BadInput(f"{path}:1: expected `key: value` lines.", "`ortbuild init` writes an example.")
    return document


def parse(content: bytes | str, name: str, folder: Path, *, numbered: bool = True) -> Value:
    """Parse one document. Every scalar stays text, so that `3.10` and `ON` survive."""
    remaining = MAX_VALUES

    def origin(mark: yaml.Mark | None) -> str:
        return f"{name}:{mark.line + 1}" if numbered and mark else name

    def convert(node: yaml.Node, depth: int) -> Value:
        nonlocal remaining
        remaining -= 1
        if remaining < 0 or depth > MAX_DEPTH:
            raise _too_complex(origin(node.start_mark))
        if isinstance(node, yaml.ScalarNode):
            if node.style is None and node.value in _NULLS:
                return None
            return Text.at(node.value, origin(node.start_mark), folder)
        if isinstance(node, yaml.SequenceNode):
            return [item for child in node.value if (item := convert(child, depth + 1)) is not None]
        merged: Document = {}
        own: Document = {}
        for key_node, value_node in node.value:
            key, value = convert(key_node, depth + 1), convert(value_node, depth + 1)
            if not isinstance(key, Text):
                raise BadInput(f"{origin(key_node.start_mark)}: a key must be a word.", "Write `key: value`.")
            if key in own:
                raise BadInput(f"{key.origin}: `{key}` is given twice.", "Keep one of the two.")
            if key == "<<" and isinstance(value, dict):
                merged |= value
            else:
                own[key] = value
        return merged | own

    try:
        documents = [convert(node, 0) for node in yaml.compose_all(content, yaml.BaseLoader)]
    except yaml.MarkedYAMLError as error:
        raise BadInput(
            f"{origin(error.problem_mark)}: not valid YAML: {error.problem}.",
            _syntax_advice(error),
        ) from error
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise BadInput(f"{name}: not readable as text: {reason}.", "Save the file as UTF-8.") from error
    except RecursionError:
        raise _too_complex(name) from None
    filled = [document for document in documents if document is not None]
    if len(filled) > 1:
        raise BadInput(f"{name}: holds {len(filled)} YAML documents.", "Put each one in a file of its own.")
    return filled[0] if filled else None


def _syntax_advice(error: yaml.MarkedYAMLError) -> str:
    text = (error.problem_mark and error.problem_mark.buffer) or ""
    if "\N{NO-BREAK SPACE}" in text or "```" in text:
        return "Text from a web page may bring no-break spaces or ``` lines. Use plain spaces, and remove those lines."
    return "Indent with spaces, not tabs, and put single quotes around text that has `: `, `*` or a backslash."


def _too_complex(origin: str) -> BadInput:
    return BadInput(
        f"{origin}: more than {MAX_VALUES:,} values or {MAX_DEPTH} levels.",
        "Look for aliases that repeat or contain one another.",
    )


def origin_of(value: Value, keys: Sequence[str | int], default: str) -> str:
    """`file:line` of the deepest of `keys` that was really written."""
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str) and key in value:
            default = getattr(next(written for written in value if written == key), "origin", default)
            value = value[key]
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
    return getattr(value, "origin", default)


def suggestion(word: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(known)}."


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], document: Document, name: str, fix: str) -> Model:
    """Build `model`, or report every mistake at once."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        problems = [f"{_origin(document, detail, name)}: {_describe(model, detail)}" for detail in error.errors()]
        raise BadInput("\n".join(dict.fromkeys(problems)), fix) from None


def _origin(document: Document, detail: ErrorDetails, name: str) -> str:
    cause = detail.get("ctx", {}).get("error")
    return (isinstance(cause, ValueAt) and cause.origin) or origin_of(document, detail["loc"], name)


def _describe(model: type[BaseModel], detail: ErrorDetails) -> str:
    keys = [key for key in detail["loc"] if isinstance(key, str)]
    dotted, kind = ".".join(keys), detail["type"]
    if kind == "extra_forbidden":
        return f"unknown key `{dotted}`. {suggestion(keys[-1], _keys_at(model, keys[:-1]))}"
    if kind == "missing":
        return f"`{dotted}` is missing."
    if kind == "value_error":
        problem = detail["msg"].removeprefix("Value error, ")
    elif kind in ("model_type", "dict_type"):
        problem = f"expected `key: value` lines, not {detail['input']!r:.60}."
    else:
        problem = f"{detail['msg'].replace('Input should be', 'expected')}, not {detail['input']!r:.60}."
    return f"`{dotted}`: {problem}" if dotted else problem


def _keys_at(annotation: Any, keys: Sequence[str]) -> list[str]:
    """The keys that the model allows below `keys`."""
    container, arguments = get_origin(annotation), get_args(annotation)
    if container is dict:
        return _keys_at(arguments[1], keys[1:])
    if container in (Annotated, Union, types.UnionType, tuple):
        return next(filter(None, (_keys_at(argument, keys) for argument in arguments)), [])
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return []
    fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
    return _keys_at(fields[keys[0]].annotation, keys[1:]) if keys else list(fields)
