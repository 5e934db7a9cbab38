"""A typed value in a JSON file that only saves work."""

import json
from pathlib import Path
from typing import Generic, TypeVar

from ortbuild.files import write_atomically

T = TypeVar("T")


class Record(Generic[T]):
    """`value_type` is any type that pydantic knows, such as a dataclass or `dict[str, str]`.

    The text is the standard library's, since pydantic's own JSON cannot hold a file name that is not valid Unicode.
    """

    def __init__(self, file: Path, value_type: type[T]) -> None:
        from pydantic import TypeAdapter  # slow to import, and many commands keep no record

        self.file = file
        self._adapter = TypeAdapter(value_type)

    def read(self) -> T | None:
        """Return the value, or None if the file is missing, damaged or of another shape."""
        try:
            return self._adapter.validate_python(json.loads(self.file.read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    def write(self, value: T) -> None:
        write_atomically(self.file, json.dumps(self._adapter.dump_python(value), default=_as_json))


def _as_json(value: object) -> object:
    """Convert the values that JSON has no type for: sets, paths and the like."""
    return sorted(value) if isinstance(value, (set, frozenset)) else str(value)
