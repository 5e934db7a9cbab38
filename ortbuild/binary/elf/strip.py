"""Stripping ELF files of any architecture, so that every loaded byte keeps its address.

GNU strip and llvm-strip lay a file out afresh, which silently breaks some files that patchelf has edited, and each
needs a toolchain. Here only what the loader never maps is cut out.
"""

import shutil
from bisect import bisect_left
from pathlib import Path
from typing import Any, BinaryIO

from ortbuild.binary.elf.constants import EI_NIDENT, LARGEST_PAGE, SHF_ALLOC, SHN_LORESERVE
from ortbuild.binary.elf.gaps import offset_without, removable_gaps
from ortbuild.binary.facts import Binary
from ortbuild.files import replacing

_DEBUG_PREFIXES = (".debug", ".zdebug", ".gnu.build.attributes")
_SYMBOL_SECTIONS = (".symtab", ".strtab")
_RELOCATION_TYPES = ("SHT_RELA", "SHT_REL")
# By the file's word size: where a symbol's section index lies, and the size of a symbol, both in units of two bytes.
_SECTION_INDEX_FIELDS = {32: (7, 8), 64: (3, 12)}
_ALIGNMENT = 8
_COPIED_AT_ONCE = 2**20
# Rewriting a large library for a little padding would cost more than it saves.
_LEAST_SHARE_OF_PADDING = 0.25


def has_anything_to_strip(binary: Binary) -> bool:
    if binary.has_symbols:
        return True
    loaded = [range(segment.offset, segment.offset + segment.size) for segment in binary.segments]
    padding = sum(gap.size for gap in removable_gaps(loaded, LARGEST_PAGE))
    return padding > _LEAST_SHARE_OF_PADDING * max((part.stop for part in loaded), default=0)


def strip_elf(path: Path) -> bool:
    """Remove symbol tables, debug data and padding.

    Return False, and leave the file untouched, if it ends with data that belongs to no section, such as an archive.
    """
    with path.open("rb") as stream:
        stripped = _StrippedFile(stream)
    if not stripped.knows_every_byte:
        return False

    with replacing(path) as draft:
        with path.open("rb") as source, draft.open("w+b") as destination:
            stripped.write(source, destination)
        shutil.copymode(path, draft)
    return True


class _StrippedFile:
    """What stays of an ELF file, and where."""

    def __init__(self, stream: BinaryIO) -> None:
        from elftools.elf.elffile import ELFFile  # slow to import, and a warm build strips nothing

        elf: Any = ELFFile(stream)
        self._structs = elf.structs
        self._header = elf.header
        self._segments = [segment.header for segment in elf.iter_segments()]
        sections = list(elf.iter_sections())
        self._removed_indexes = [index for index, section in enumerate(sections) if _is_removable(section)]
        self._sections = [section.header for section in sections if not _is_removable(section)]

        mapped = self._mapped_parts()
        self._mapped_end = max(part.stop for part in mapped)
        self._alignment = self._least_alignment()
        self._gaps = removable_gaps(mapped, self._alignment)

        table_end = self._header["e_shoff"] + self._header["e_shnum"] * self._header["e_shentsize"]
        ends = [self._mapped_end, table_end, *(_bytes_of(section.header).stop for section in sections)]
        stream.seek(max(ends))
        self.knows_every_byte = bool(sections) and not stream.read().strip(b"\0")

    def _mapped_parts(self) -> list[range]:
        # The table of segments never moves, since older kernels take its offset for its address.
        table_end = self._header["e_phoff"] + self._header["e_phnum"] * self._header["e_phentsize"]
        parts = [range(table_end)]
        parts += [range(segment["p_offset"], segment["p_offset"] + segment["p_filesz"]) for segment in self._segments]
        parts += [_bytes_of(section) for section in self._sections if _is_loaded(section) and _bytes_of(section)]
        return parts

    def _least_alignment(self) -> int:
        """Old linkers align segments to 2 MiB, which no target's pages call for."""
        of_segments = max(segment["p_align"] for segment in self._segments)
        of_sections = max((section["sh_addralign"] for section in self._sections), default=0)
        return max(min(of_segments, LARGEST_PAGE), of_sections, _ALIGNMENT)

    def write(self, source: BinaryIO, destination: BinaryIO) -> None:
        """Write the stripped file. This updates the headers, so it can be done only once."""
        self._copy_mapped_parts(source, destination)
        self._place_sections(source, destination)
        self._write_section_table(destination)
        self._renumber_dynamic_symbols(destination)
        self._write_segment_table(destination)
        destination.seek(EI_NIDENT)
        destination.write(self._structs.Elf_Ehdr.build(self._header)[EI_NIDENT:])

    def _copy_mapped_parts(self, source: BinaryIO, destination: BinaryIO) -> None:
        start = 0
        for gap in self._gaps:
            _copy(source, range(start, gap.offset), destination)
            start = gap.offset + gap.size
        _copy(source, range(start, self._mapped_end), destination)

    def _place_sections(self, source: BinaryIO, destination: BinaryIO) -> None:
        """Append the sections that are not loaded, and note every section's new offset."""
        for section in self._sections:
            if _is_loaded(section) or section["sh_type"] == "SHT_NULL":
                section["sh_offset"] = offset_without(self._gaps, section["sh_offset"])
                continue
            content = _bytes_of(section)
            section["sh_offset"] = _align(destination)
            _copy(source, content, destination)

    def _write_section_table(self, destination: BinaryIO) -> None:
        self._header["e_shoff"] = _align(destination)
        self._header["e_shnum"] = len(self._sections)
        self._header["e_shstrndx"] = self._new_index(self._header["e_shstrndx"])
        for section in self._sections:
            links_to_removed = section["sh_link"] in self._removed_indexes
            section["sh_link"] = 0 if links_to_removed else self._new_index(section["sh_link"])
            if section["sh_type"] in _RELOCATION_TYPES:
                section["sh_info"] = self._new_index(section["sh_info"])
            destination.write(self._structs.Elf_Shdr.build(section))

    def _renumber_dynamic_symbols(self, destination: BinaryIO) -> None:
        """Each symbol names its section by index. Only linkers and patchelf read that."""
        if not self._removed_indexes:
            return
        first_position, distance = _SECTION_INDEX_FIELDS[self._structs.elfclass]
        for section in self._sections:
            if section["sh_type"] != "SHT_DYNSYM":
                continue
            destination.seek(section["sh_offset"])
            table = bytearray(destination.read(section["sh_size"]))
            indexes = memoryview(table).cast("H")  # every target is little-endian
            for position in range(first_position, len(indexes), distance):
                if self._removed_indexes[0] < indexes[position] < SHN_LORESERVE:
                    indexes[position] = self._new_index(indexes[position])
            destination.seek(section["sh_offset"])
            destination.write(table)

    def _write_segment_table(self, destination: BinaryIO) -> None:
        if not self._gaps:
            return
        destination.seek(self._header["e_phoff"])
        for segment in self._segments:
            segment["p_offset"] = offset_without(self._gaps, segment["p_offset"])
            segment["p_align"] = min(segment["p_align"], self._alignment)
            destination.write(self._structs.Elf_Phdr.build(segment))

    def _new_index(self, index: int) -> int:
        return index - bisect_left(self._removed_indexes, index)


def _is_loaded(section_header: Any) -> bool:
    return bool(section_header["sh_flags"] & SHF_ALLOC)


def _is_removable(section: Any) -> bool:
    if _is_loaded(section.header):
        return False
    if section.name.startswith(_DEBUG_PREFIXES) or section.name in _SYMBOL_SECTIONS:
        return True
    return section["sh_type"] in _RELOCATION_TYPES


def _bytes_of(section_header: Any) -> range:
    size = 0 if section_header["sh_type"] == "SHT_NOBITS" else section_header["sh_size"]
    return range(section_header["sh_offset"], section_header["sh_offset"] + size)


def _copy(source: BinaryIO, part: range, destination: BinaryIO) -> None:
    source.seek(part.start)
    for start in part[::_COPIED_AT_ONCE]:
        destination.write(source.read(min(_COPIED_AT_ONCE, part.stop - start)))


def _align(destination: BinaryIO) -> int:
    """Pad the file, and return its new size."""
    destination.write(bytes(-destination.tell() % _ALIGNMENT))
    return destination.tell()
