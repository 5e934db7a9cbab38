"""Writing a shared library that only exports names. It stands in for a GPU driver, to link and to load against.

The ELF file is written directly, since a proof must not need a cross compiler. Each of its addresses equals the offset
in the file.
"""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ortbuild.binary.elf import constants as elf
from ortbuild.binary.facts import FileRange

# mov w0, #34; ret. 34 is CUDA_ERROR_STUB_LIBRARY, which NVIDIA's own stubs return too.
_FUNCTION_CODE = struct.pack("<II", 0x52800440, 0xD65F03C0)

_FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")  # type, flags, offset, two addresses, two sizes, alignment
_SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBxHQQ")  # name, binding and type, section, address, size
_DYNAMIC_ENTRY = struct.Struct("<qQ")

_IDENTIFICATION = b"\x7fELF" + bytes([elf.ELFCLASS64, elf.ELFDATA2LSB, elf.EV_CURRENT])
_GLOBAL_FUNCTION = 0x12
_ALIGNMENT = 8
_SEGMENT_COUNT = 4


class _Section(NamedTuple):
    section_type: int
    flags: int
    linked_section: int = 0
    first_global_symbol: int = 0
    entry_size: int = 0


# A section's index is its place in `_SECTIONS`, counted from 1.
_TEXT_INDEX = 1
_STRINGS_INDEX = 2
_SYMBOLS_INDEX = 3
_SECTIONS = {
    ".text": _Section(elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR),
    ".dynstr": _Section(elf.SHT_STRTAB, elf.SHF_ALLOC),
    ".dynsym": _Section(
        elf.SHT_DYNSYM, elf.SHF_ALLOC, linked_section=_STRINGS_INDEX, first_global_symbol=1, entry_size=_SYMBOL.size
    ),
    ".hash": _Section(elf.SHT_HASH, elf.SHF_ALLOC, linked_section=_SYMBOLS_INDEX, entry_size=4),
    ".dynamic": _Section(
        elf.SHT_DYNAMIC, elf.SHF_ALLOC | elf.SHF_WRITE, linked_section=_STRINGS_INDEX, entry_size=_DYNAMIC_ENTRY.size
    ),
}


def write_stub_library(path: Path, functions: Sequence[str]) -> None:
    """Write an aarch64 library whose soname is the file's name. Each function reports that it is a stub."""
    image = bytearray(_FILE_HEADER.size + _SEGMENT_COUNT * _PROGRAM_HEADER.size)
    ranges: dict[str, FileRange] = {}

    def add_section(name: str, content: bytes, alignment: int = _ALIGNMENT) -> int:
        """Append a section to the image, and return its address."""
        padding = -len(image) % alignment
        image.extend(bytes(padding))
        ranges[name] = FileRange(len(image), len(content))
        image.extend(content)
        return ranges[name].offset

    strings, string_offsets = _string_table([path.name, *functions, *_SECTIONS])
    name_offsets = [string_offsets[name] for name in functions]

    code_address = add_section(".text", _FUNCTION_CODE)
    strings_address = add_section(".dynstr", strings)
    symbols_address = add_section(".dynsym", _symbol_table(name_offsets, code_address))
    hash_address = add_section(".hash", _hash_table(len(functions)))

    tags = {
        elf.DT_SONAME: string_offsets[path.name],
        elf.DT_STRTAB: strings_address,
        elf.DT_SYMTAB: symbols_address,
        elf.DT_HASH: hash_address,
        elf.DT_STRSZ: len(strings),
        elf.DT_SYMENT: _SYMBOL.size,
        elf.DT_NULL: 0,
    }
    dynamic_table = b"".join(_DYNAMIC_ENTRY.pack(tag, value) for tag, value in tags.items())
    # The loader writes to this table, so it gets a page of its own.
    add_section(".dynamic", dynamic_table, alignment=elf.LARGEST_PAGE)

    headers = _file_header(section_table_offset=len(image)) + _program_headers(ranges)
    image[: len(headers)] = headers
    path.write_bytes(image + _section_headers(ranges, string_offsets))


def _string_table(names: Sequence[str]) -> tuple[bytes, dict[str, int]]:
    """Return the table, and the offset of each name in it."""
    table = bytearray(b"\0")
    offsets = {}
    for name in names:
        offsets[name] = len(table)
        table += name.encode() + b"\0"
    return bytes(table), offsets


def _symbol_table(name_offsets: Sequence[int], code_address: int) -> bytes:
    """Return the null symbol, followed by one symbol for each name. They all point to the same code."""
    symbols = [bytes(_SYMBOL.size)]
    for name_offset in name_offsets:
        symbols.append(_SYMBOL.pack(name_offset, _GLOBAL_FUNCTION, _TEXT_INDEX, code_address, len(_FUNCTION_CODE)))
    return b"".join(symbols)


def _hash_table(function_count: int) -> bytes:
    """Return a table with one bucket, whose chain runs from the last symbol to the first."""
    buckets = [function_count]
    chain = [0, *range(function_count)]
    words = [len(buckets), len(chain), *buckets, *chain]
    return struct.pack(f"<{len(words)}I", *words)


def _file_header(section_table_offset: int) -> bytes:
    return _FILE_HEADER.pack(
        _IDENTIFICATION,
        elf.ET_DYN,
        elf.EM_AARCH64,
        elf.EV_CURRENT,
        0,  # no entry point
        _FILE_HEADER.size,  # the program headers follow this header
        section_table_offset,
        0,  # no flags
        _FILE_HEADER.size,
        _PROGRAM_HEADER.size,
        _SEGMENT_COUNT,
        _SECTION_HEADER.size,
        len(_SECTIONS) + 1,  # with the null section
        _STRINGS_INDEX,  # it holds the sections' names too
    )


def _program_headers(ranges: dict[str, FileRange]) -> bytes:
    hash_table = ranges[".hash"]
    read_only_part = FileRange(0, hash_table.offset + hash_table.size)
    dynamic_table = ranges[".dynamic"]
    segments = [
        (elf.PT_LOAD, elf.PF_R | elf.PF_X, read_only_part, elf.LARGEST_PAGE),
        (elf.PT_LOAD, elf.PF_R | elf.PF_W, dynamic_table, elf.LARGEST_PAGE),
        (elf.PT_DYNAMIC, elf.PF_R | elf.PF_W, dynamic_table, _ALIGNMENT),
        (elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, FileRange(0, 0), _ALIGNMENT),
    ]
    headers = b""
    for kind, flags, (offset, size), alignment in segments:
        headers += _PROGRAM_HEADER.pack(kind, flags, offset, offset, offset, size, size, alignment)
    return headers


def _section_headers(ranges: dict[str, FileRange], string_offsets: dict[str, int]) -> bytes:
    headers = bytes(_SECTION_HEADER.size)  # the null section
    for name, (kind, flags, linked, first_global, entry_size) in _SECTIONS.items():
        offset, size = ranges[name]
        headers += _SECTION_HEADER.pack(
            string_offsets[name], kind, flags, offset, offset, size, linked, first_global, _ALIGNMENT, entry_size
        )
    return headers
