"""A parsed YAML document, in which every key and scalar remembers where it was written."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from typing_extensions import Self


class Text(str):
    """A key or a scalar, with the place where it was written."""

    origin: str
    """The place, as messages show it. This is usually `file:line`."""
    folder: Path
    """The folder that a relative path in this text starts from."""

    @classmethod
    def at(cls, value: str, origin: str, folder: Path) -> Self:
        text = cls(value)
        text.origin = origin
        text.folder = folder
        return text


Value: TypeAlias = "str | list[Value] | dict[str, Value] | None"
Document: TypeAlias = dict[str, Value]


def origin_of(value: Value, keys: Sequence[str | int], default: str) -> str:
    """Follow `keys` into `value`, and return the `file:line` of the deepest one that was really written.

    A key that is not there is skipped.
    """
    origin = default
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str) and key in value:
            # `key` is only equal to the mapping's own key, which is the object that has the origin.
            written_key = next(each for each in value if each == key)
            origin = written_key.origin if isinstance(written_key, Text) else origin
            value = value[key]
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
    return value.origin if isinstance(value, Text) else origin
