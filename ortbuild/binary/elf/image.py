"""A small parser for the headers of an ELF file.

It uses struct, since a bundle has hundreds of libraries and pyelftools takes twenty times as long over each.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ortbuild.binary.elf import constants as elf
from ortbuild.binary.facts import FileRange, Segment


class FileHeader(NamedTuple):
    file_type: int
    machine: int
    version: int
    entry_point: int
    program_table_offset: int
    section_table_offset: int
    flags: int
    program_header_size: int
    program_header_count: int
    section_header_size: int
    section_header_count: int
    names_section: int


class ProgramHeader(NamedTuple):
    segment_type: int
    flags: int
    segment: Segment
    size_in_memory: int


# Layouts for `ElfImage.unpack`. The fields that nothing needs are skipped as padding.
_FILE_HEADER = "HHIWWWI2xHHHHH"
_PROGRAM_HEADER_64 = "IIQQ8xQQQ"
_PROGRAM_HEADER_32 = "III4xIIII"
_SECTION_HEADER = "I4xWWWW"  # name, flags, address, offset, size
_DYNAMIC_ENTRY = "WW"


class ElfImage:
    """An ELF file in memory, of either word size and byte order."""

    def __init__(self, data: mmap.mmap) -> None:
        self.data = data
        self._byte_order = "<" if data[elf.EI_DATA] == elf.ELFDATA2LSB else ">"
        self.is_64_bit = data[elf.EI_CLASS] == elf.ELFCLASS64
        self._word = "Q" if self.is_64_bit else "I"

        self.header = FileHeader(*self.unpack(_FILE_HEADER, elf.EI_NIDENT))
        self._program_headers = [self._read_program_header(index) for index in range(self.header.program_header_count)]
        self.loaded_segments = tuple(
            header.segment for header in self._program_headers if header.segment_type == elf.PT_LOAD
        )

    def unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        """Unpack a struct layout, in which `W` stands for a word of the file's size."""
        return struct.unpack_from(self._byte_order + layout.replace("W", self._word), self.data, offset)

    def string_at(self, offset: int) -> str:
        end = self.data.find(b"\0", offset)
        return self.data[offset:end].decode(errors="replace")

    def _read_program_header(self, index: int) -> ProgramHeader:
        position = self.header.program_table_offset + index * self.header.program_header_size
        if self.is_64_bit:
            kind, flags, offset, address, size, size_in_memory, alignment = self.unpack(_PROGRAM_HEADER_64, position)
        else:
            kind, offset, address, size, size_in_memory, flags, alignment = self.unpack(_PROGRAM_HEADER_32, position)
        return ProgramHeader(kind, flags, Segment(offset, address, size, alignment), size_in_memory)

    def find_program_header(self, segment_type: int) -> ProgramHeader | None:
        return next((header for header in self._program_headers if header.segment_type == segment_type), None)

    def file_offset(self, address: int) -> int:
        """Return the offset in the file of the byte that is loaded at `address`."""
        for segment in self.loaded_segments:
            distance = address - segment.address
            if 0 <= distance < segment.size:
                return segment.offset + distance

        # The loader maps whole pages, and some releases of patchelf leave the dynamic table just outside its segment.
        for header in self._program_headers:
            if header.segment_type == elf.PT_LOAD and address in _mapped_addresses(header):
                return header.segment.offset + address - header.segment.address
        raise ValueError("its dynamic tables lie in no loaded segment")

    def dynamic_tags(self) -> dict[int, list[int]]:
        """Return the values of each tag in the dynamic table. A static program has none."""
        dynamic = self.find_program_header(elf.PT_DYNAMIC)
        if dynamic is None:
            return {}

        start = self.file_offset(dynamic.segment.address)
        entry_size = 2 * struct.calcsize(self._word)
        tags: dict[int, list[int]] = {}
        # The loader reads up to the closing entry, whatever size the header states.
        for position in range(start, len(self.data), entry_size):
            tag, value = self.unpack(_DYNAMIC_ENTRY, position)
            if tag == elf.DT_NULL:
                break
            tags.setdefault(tag, []).append(value)
        return tags

    def linked_records(self, layout: str, offset: int | None) -> Iterator[tuple[int, list[int]]]:
        """Yield the offset and the fields of each record in a list whose last field is the distance to the next."""
        while offset is not None:
            *fields, distance_to_next = self.unpack(layout, offset)
            yield offset, fields
            offset = offset + distance_to_next if distance_to_next else None

    def sections(self) -> dict[str, FileRange]:
        """Return the sections by name. The loader does not need their table, so it may be missing."""
        table_offset = self.header.section_table_offset
        header_size = self.header.section_header_size
        count = self.header.section_header_count
        if self.header.names_section >= count or table_offset + count * header_size > len(self.data):
            return {}

        headers = [self.unpack(_SECTION_HEADER, table_offset + index * header_size) for index in range(count)]
        *_, names_offset, _size = headers[self.header.names_section]
        return {self.string_at(names_offset + name): FileRange(offset, size) for name, *_, offset, size in headers}


@contextmanager
def open_elf(path: Path) -> Iterator[ElfImage]:
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield ElfImage(data)


def _mapped_addresses(header: ProgramHeader) -> range:
    """Return the addresses at which a loaded segment's pages show the file."""
    segment = header.segment
    start = segment.address - segment.address % elf.SMALLEST_PAGE
    end = segment.address + segment.size

    is_followed_by_zeros = header.size_in_memory > segment.size
    if not is_followed_by_zeros:
        end += -end % elf.SMALLEST_PAGE
    return range(start, end)
