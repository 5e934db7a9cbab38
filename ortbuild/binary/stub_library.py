"""A shared library that only has names: it stands in for a GPU driver, to link and to load against.

It is written directly, since a proof must not need a cross compiler.
"""

import struct
from collections.abc import Sequence
from pathlib import Path

_EM_AARCH64 = 183
# mov w0, #34; ret. 34 is CUDA_ERROR_STUB_LIBRARY, which NVIDIA's own stubs return too.
_FUNCTION = struct.pack("<II", 0x52800440, 0xD65F03C0)

_FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_DYNAMIC_TAG = struct.Struct("<qQ")

_ET_DYN = 3
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_READ_EXECUTE, _READ_WRITE = 5, 6
_DT_NULL, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT, _DT_SONAME = 0, 4, 5, 6, 10, 11, 14
_GLOBAL_FUNCTION = 0x12
_PAGE = 65536

# Each section's type, flags, linked section and entry size. A section's number is its place here, from 1.
_SECTIONS = {
    ".text": (1, 6, 0, 0),
    ".dynstr": (3, 2, 0, 0),
    ".dynsym": (11, 2, 2, _SYMBOL.size),
    ".hash": (5, 2, 3, 4),
    ".dynamic": (6, 3, 2, _DYNAMIC_TAG.size),
}
_TEXT_SECTION, _STRING_SECTION = 1, 2
_SEGMENT_COUNT = 4


def write_stub_library(path: Path, functions: Sequence[str]) -> None:
    """Write an aarch64 library whose soname is the file's name. Each function reports that it is a stub."""
    image = bytearray(_FILE_HEADER.size + _SEGMENT_COUNT * _SEGMENT.size)
    spans: dict[str, range] = {}

    def add_section(name: str, content: bytes, alignment: int = 8) -> int:
        image.extend(bytes(-len(image) % alignment))
        spans[name] = range(len(image), len(image) + len(content))
        image.extend(content)
        return spans[name].start

    strings, string_offsets = _string_table([path.name, *functions, *_SECTIONS])
    code_address = add_section(".text", _FUNCTION)
    symbols = [bytes(_SYMBOL.size)]
    for name in functions:
        symbol = _SYMBOL.pack(string_offsets[name], _GLOBAL_FUNCTION, 0, _TEXT_SECTION, code_address, len(_FUNCTION))
        symbols.append(symbol)
    tags = {
        _DT_SONAME: string_offsets[path.name],
        _DT_STRTAB: add_section(".dynstr", strings),
        _DT_SYMTAB: add_section(".dynsym", b"".join(symbols)),
        _DT_HASH: add_section(".hash", _hash_table(len(symbols))),
        _DT_STRSZ: len(strings),
        _DT_SYMENT: _SYMBOL.size,
        _DT_NULL: 0,
    }
    # The loader writes to this table, so it gets a page of its own.
    add_section(".dynamic", b"".join(_DYNAMIC_TAG.pack(*tag) for tag in tags.items()), _PAGE)

    headers = _file_header(section_table=len(image)) + _segments(spans)
    image[: len(headers)] = headers
    path.write_bytes(image + _section_headers(spans, string_offsets))


def _string_table(names: Sequence[str]) -> tuple[bytes, dict[str, int]]:
    table = bytearray(1)
    offsets = {}
    for name in names:
        offsets[name] = len(table)
        table += name.encode() + b"\0"
    return bytes(table), offsets


def _hash_table(symbol_count: int) -> bytes:
    """One bucket, whose chain runs from the last symbol to the first."""
    chain = [0, *range(symbol_count - 1)]
    return struct.pack(f"<III{symbol_count}I", 1, symbol_count, symbol_count - 1, *chain)


def _file_header(section_table: int) -> bytes:
    identification = b"\x7fELF\2\1\1"  # 64-bit, little-endian, version 1
    tables = (_FILE_HEADER.size, section_table)
    sizes = (_FILE_HEADER.size, _SEGMENT.size, _SEGMENT_COUNT, _SECTION.size, len(_SECTIONS) + 1)
    return _FILE_HEADER.pack(identification, _ET_DYN, _EM_AARCH64, 1, 0, *tables, 0, *sizes, _STRING_SECTION)


def _segments(spans: dict[str, range]) -> bytes:
    rows = [
        (_PT_LOAD, _READ_EXECUTE, range(spans[".hash"].stop), _PAGE),
        (_PT_LOAD, _READ_WRITE, spans[".dynamic"], _PAGE),
        (_PT_DYNAMIC, _READ_WRITE, spans[".dynamic"], 8),
        (_PT_GNU_STACK, _READ_WRITE, range(0), 8),
    ]
    return b"".join(
        _SEGMENT.pack(kind, flags, span.start, span.start, span.start, len(span), len(span), alignment)
        for kind, flags, span, alignment in rows
    )


def _section_headers(spans: dict[str, range], string_offsets: dict[str, int]) -> bytes:
    headers = bytes(_SECTION.size)
    for name, (kind, flags, link, entry_size) in _SECTIONS.items():
        span = spans[name]
        first_global = 1 if name == ".dynsym" else 0
        place = (span.start, span.start, len(span))
        headers += _SECTION.pack(string_offsets[name], kind, flags, *place, link, first_global, 8, entry_size)
    return headers
