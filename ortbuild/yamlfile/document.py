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
            origin = _origin_of_key(value, key, origin)
            value = value[key]
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]

    if isinstance(value, Text):
        return value.origin
    return origin


def _origin_of_key(mapping: Document, key: str, default: str) -> str:
    # `key` is only equal to the mapping's own key, which is the object that has the origin.
    for written_key in mapping:
        if written_key == key and isinstance(written_key, Text):
            return written_key.origin
    return default
