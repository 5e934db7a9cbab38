"""The dynamic table of an ELF file, with the strings and the symbol version tables that it points to."""

from typing import NamedTuple

from ortbuild.binary.elf import constants as elf
from ortbuild.binary.elf.image import ElfImage

# The records of the symbol version tables. The last field of each is the distance to the next record.
_NEEDED_LIBRARY = "4xIII"  # the library's name, and the distance to its first version
_NEEDED_VERSION = "4xHHII"  # the version's flags, its index, and its name
_DEFINED_VERSION = "4xH6xII"  # the version's index, and the distance to its name


class NeededVersion(NamedTuple):
    name: str
    library: str
    is_weak: bool


class DynamicTable:
    def __init__(self, image: ElfImage) -> None:
        self._image = image
        self._tags = image.dynamic_tags()
        self._string_table = 0
        if self._tags:
            self._string_table = image.file_offset(self._tags[elf.DT_STRTAB][0])

    def value(self, tag: int) -> int:
        """Return the value of a tag, or 0 if the file does not have it."""
        return self._tags.get(tag, [0])[0]

    def table_offset(self, tag: int) -> int | None:
        """Return the offset in the file of the table that a tag points to, or None if there is no such table."""
        if tag not in self._tags:
            return None
        return self._image.file_offset(self.value(tag))

    def string(self, offset: int) -> str:
        return self._image.string_at(self._string_table + offset)

    def strings(self, tag: int) -> tuple[str, ...]:
        return tuple(self.string(offset) for offset in self._tags.get(tag, ()))

    def first_string(self, tag: int) -> str | None:
        return next(iter(self.strings(tag)), None)

    def search_path(self, tag: int) -> tuple[str, ...] | None:
        """Return the folders of the RPATH or the RUNPATH, or None if the file does not have that tag."""
        text = self.first_string(tag)
        if text is None:
            return None
        return tuple(text.split(":")) if text else ()

    def needed_versions(self) -> dict[int, NeededVersion]:
        """Return the versions that the file needs from its libraries, by the index that its symbols use."""
        table = self.table_offset(elf.DT_VERNEED)
        versions = {}
        for offset, (library_name, distance) in self._image.linked_records(_NEEDED_LIBRARY, table):
            library = self.string(library_name)
            for _, (flags, index, name) in self._image.linked_records(_NEEDED_VERSION, offset + distance):
                versions[index] = NeededVersion(self.string(name), library, is_weak=bool(flags & elf.VER_FLG_WEAK))
        return versions

    def defined_versions(self) -> dict[int, str]:
        """Return the versions that the file defines, by the index that its symbols use."""
        table = self.table_offset(elf.DT_VERDEF)
        versions = {}
        for offset, (index, distance) in self._image.linked_records(_DEFINED_VERSION, table):
            (name,) = self._image.unpack("I", offset + distance)
            versions[index] = self.string(name)
        return versions
