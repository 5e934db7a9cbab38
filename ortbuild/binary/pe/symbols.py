"""The symbols that a Windows binary imports and exports.

pefile only finds the tables. It is slow over their entries, and gives up on a table that has thousands.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ortbuild.binary.facts import ImportedSymbol
from ortbuild.binary.pe.reader import DELAY_IMPORTS, EXPORTS, IMPORTS, directory_address, open_pe

_IMPORT_DESCRIPTOR = struct.Struct("<I8xII")  # the table of names, the DLL's name, and the table of addresses
_DELAY_DESCRIPTOR = struct.Struct("<4xI8xI12x")  # the DLL's name, and the table of names
# The first ordinal, the numbers of addresses and of names, and the tables of both
_EXPORT_DIRECTORY = struct.Struct("<16xIIIII4x")

# Every Windows target has 64 bits.
_IMPORT_ENTRY = struct.Struct("<Q")
_BY_ORDINAL = 1 << 63
_HINT_SIZE = 2


def read_imports(path: Path) -> list[ImportedSymbol]:
    """Return the symbols that the binary imports, at once or at their first use. DLL names are in lower case."""
    imports: list[ImportedSymbol] = []
    with open_pe(path) as pe:
        tables = _Tables(pe)
        for names, dll_name, addresses in tables.records(_IMPORT_DESCRIPTOR, directory_address(pe, IMPORTS)):
            # Some linkers leave out the table of names. Until it is loaded, the table of addresses holds the same.
            imports += _imports_from(tables, dll_name, names or addresses)
        for dll_name, names in tables.records(_DELAY_DESCRIPTOR, directory_address(pe, DELAY_IMPORTS)):
            imports += _imports_from(tables, dll_name, names)
    return imports


def _imports_from(tables: "_Tables", dll_name: int, names: int) -> Iterator[ImportedSymbol]:
    library = tables.string(dll_name).lower()
    for (entry,) in tables.records(_IMPORT_ENTRY, names):
        name = f"#{entry - _BY_ORDINAL}" if entry & _BY_ORDINAL else tables.string(entry + _HINT_SIZE)
        yield ImportedSymbol(name, library=library)


def read_exports(path: Path) -> set[str]:
    """Return the names that the binary exports, and its ordinals in the form `#7`."""
    with open_pe(path) as pe:
        tables = _Tables(pe)
        directory = directory_address(pe, EXPORTS)
        if not directory:
            return set()

        first_ordinal, address_count, name_count, addresses, names = tables.unpack(_EXPORT_DIRECTORY.format, directory)
        exports = {tables.string(name) for name in tables.array(names, name_count)}
        for ordinal, address in enumerate(tables.array(addresses, address_count), start=first_ordinal):
            if address:
                exports.add(f"#{ordinal}")
        return exports


class _Tables:
    """Reads a file by the addresses that its tables use, which are relative to where it is loaded."""

    def __init__(self, pe: Any) -> None:
        self._pe = pe
        self._data = pe.__data__

    def _offset(self, address: int) -> int:
        for section in self._pe.sections:
            distance = address - section.VirtualAddress
            if 0 <= distance < section.SizeOfRawData:
                return int(section.PointerToRawData + distance)
        raise ValueError("its symbol tables lie in no section")

    def unpack(self, layout: str, address: int) -> tuple[int, ...]:
        return struct.unpack_from(layout, self._data, self._offset(address))

    def array(self, address: int, count: int) -> tuple[int, ...]:
        """Return a table of 32-bit numbers."""
        return self.unpack(f"<{count}I", address) if count else ()

    def records(self, layout: struct.Struct, address: int) -> Iterator[tuple[int, ...]]:
        """Yield the records of a table that ends with a record of zeros. At address 0 there is no table."""
        if not address:
            return
        for offset in range(self._offset(address), len(self._data), layout.size):
            record = layout.unpack_from(self._data, offset)
            if not any(record):
                return
            yield record

    def string(self, address: int) -> str:
        start = self._offset(address)
        end = self._data.find(b"\0", start)
        return str(self._data[start:end], errors="replace")
