"""The base class and the common field types of the pydantic models that YAML files are read into."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

T = TypeVar("T")


class StrictModel(BaseModel):
    """A frozen model that refuses unknown keys. The docstrings of its fields become their descriptions."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)


def as_list(value: object) -> list[Any]:
    """Return the items of a list or a tuple. Any other value becomes a list of one item."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


def _lower_case(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value


OneOrMany = Annotated[tuple[T, ...], BeforeValidator(as_list)]
"""A list field that also accepts a single value."""

Lowered = BeforeValidator(_lower_case)
"""Makes a field accept its text in any case."""
