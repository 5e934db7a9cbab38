"""The symbols that an ELF file imports and exports, read from the tables that glibc's loader uses.

Every target is little-endian, so the large tables are read as plain arrays.
"""

import struct
from dataclasses import dataclass, field
from pathlib import Path

from ortbuild.binary.elf import constants as elf
from ortbuild.binary.elf.dynamic import DynamicTable
from ortbuild.binary.elf.image import ElfImage, open_elf
from ortbuild.binary.facts import ImportedSymbol

# A symbol's name, its binding and type, and its section
_SYMBOL_64 = struct.Struct("<IBxH16x")
_SYMBOL_32 = struct.Struct("<I8xBxH")
_BINDING_SHIFT = 4

_VERSION_INDEX = struct.Struct("<H")
_OLDEST_VERSION_INDEX = 2
_GNU_HASH_HEADER = "III4x"  # the number of buckets, the first hashed symbol, and the words of the Bloom filter
_GNU_HASH_HEADER_SIZE = 16
_GNU_HASH_ENTRY_SIZE = 4


@dataclass
class ElfExports:
    """The symbols that a file defines, arranged by the imports that they satisfy."""

    default: set[str] = field(default_factory=set)
    """The names that satisfy an import without a version."""
    any_version: set[str] = field(default_factory=set)
    """The names that satisfy an import of any version."""
    versioned: set[tuple[str, str]] = field(default_factory=set)

    def __contains__(self, symbol: ImportedSymbol) -> bool:
        if symbol.version is None:
            return symbol.name in self.default
        return (symbol.name, symbol.version) in self.versioned or symbol.name in self.any_version


def read_imports(path: Path) -> list[ImportedSymbol]:
    """Return the symbols that the loader must find elsewhere. Weak ones may stay undefined, and are left out."""
    with open_elf(path) as image:
        table = _SymbolTable(image)
        versions = table.dynamic.needed_versions()
        copy_relocation = elf.R_COPY.get(image.header.machine)

        imports = set()
        for index, kind in table.relocations():
            name_offset, binding, section = table.symbol(index)
            is_imported = section == elf.SHN_UNDEF or kind == copy_relocation
            if not is_imported or binding in (elf.STB_LOCAL, elf.STB_WEAK):
                continue

            name = table.dynamic.string(name_offset)
            version = versions.get(table.version_index(index) & ~elf.VERSYM_HIDDEN)
            imports.add(ImportedSymbol(name, version.name, version.library) if version else ImportedSymbol(name))
        return sorted(imports, key=str)


def read_exports(path: Path) -> ElfExports:
    with open_elf(path) as image:
        table = _SymbolTable(image)
        versions = table.dynamic.defined_versions()

        exports = ElfExports()
        for index in table.hashed_indexes():
            name_offset, binding, section = table.symbol(index)
            if section == elf.SHN_UNDEF or binding == elf.STB_LOCAL:
                continue

            name = table.dynamic.string(name_offset)
            if table.has_versions:
                _add_export(exports, name, table.version_index(index), versions)
            else:
                exports.default.add(name)  # the loader aborts if such a library is asked for a version
        return exports


def _add_export(exports: ElfExports, name: str, version_entry: int, versions: dict[int, str]) -> None:
    is_hidden = bool(version_entry & elf.VERSYM_HIDDEN)
    version_index = version_entry & ~elf.VERSYM_HIDDEN

    # An importer that knows of no versions is taken to be as old as the first one.
    if not is_hidden or version_index <= _OLDEST_VERSION_INDEX:
        exports.default.add(name)

    if version_index <= elf.VER_NDX_GLOBAL:
        exports.any_version.add(name)
    elif version_index in versions:
        exports.versioned.add((name, versions[version_index]))


class _SymbolTable:
    def __init__(self, image: ElfImage) -> None:
        self._image = image
        self.dynamic = DynamicTable(image)
        self._layout = _SYMBOL_64 if image.is_64_bit else _SYMBOL_32
        self._word_size = 8 if image.is_64_bit else 4
        self._symbols = self.dynamic.table_offset(elf.DT_SYMTAB) or 0
        self._version_indexes = self.dynamic.table_offset(elf.DT_VERSYM)
        self.has_versions = self._version_indexes is not None

    def symbol(self, index: int) -> tuple[int, int, int]:
        """Return the offset of a symbol's name, its binding, and its section."""
        position = self._symbols + index * self._layout.size
        name_offset, binding_and_type, section = self._layout.unpack_from(self._image.data, position)
        return name_offset, binding_and_type >> _BINDING_SHIFT, section

    def version_index(self, index: int) -> int:
        if self._version_indexes is None:
            return elf.VER_NDX_GLOBAL
        (entry,) = _VERSION_INDEX.unpack_from(self._image.data, self._version_indexes + index * _VERSION_INDEX.size)
        return int(entry)

    def relocations(self) -> list[tuple[int, int]]:
        """Return each pair of a symbol's index and a kind of relocation once."""
        infos = self._relocation_infos(elf.DT_RELA, elf.DT_RELASZ, has_addends=True)
        infos |= self._relocation_infos(elf.DT_REL, elf.DT_RELSZ, has_addends=False)
        calls_have_addends = self.dynamic.value(elf.DT_PLTREL) == elf.DT_RELA
        infos |= self._relocation_infos(elf.DT_JMPREL, elf.DT_PLTRELSZ, has_addends=calls_have_addends)

        number_of_kinds = 2**32 if self._image.is_64_bit else 2**8
        return [divmod(info, number_of_kinds) for info in infos]

    def _relocation_infos(self, table_tag: int, size_tag: int, *, has_addends: bool) -> set[int]:
        """Return the second word of each relocation in a table. It holds the symbol and the kind."""
        size = self.dynamic.value(size_tag)
        start = self.dynamic.table_offset(table_tag) if size else None
        if start is None:
            return set()

        table = memoryview(self._image.data[start : start + size])
        words = table.cast("Q") if self._image.is_64_bit else table.cast("I")
        words_per_entry = 3 if has_addends else 2
        return set(words[1::words_per_entry])

    def hashed_indexes(self) -> range:
        """Return the indexes of the symbols that others can look up. Only a hash table tells how many there are."""
        gnu_table = self.dynamic.table_offset(elf.DT_GNU_HASH)
        if gnu_table is not None:
            return self._gnu_hashed_indexes(gnu_table)

        table = self.dynamic.table_offset(elf.DT_HASH)
        if table is None:
            return range(0)
        _bucket_count, symbol_count = self._image.unpack("II", table)
        return range(symbol_count)

    def _gnu_hashed_indexes(self, table: int) -> range:
        bucket_count, first_index, filter_words = self._image.unpack(_GNU_HASH_HEADER, table)
        buckets = table + _GNU_HASH_HEADER_SIZE + filter_words * self._word_size
        chains = buckets + bucket_count * _GNU_HASH_ENTRY_SIZE

        # Each bucket holds the index at which its chain starts. A chain ends at an entry whose lowest bit is set.
        index = max(self._image.unpack(f"{bucket_count}I", buckets), default=0)
        if index < first_index:
            return range(0)
        while True:
            (entry,) = self._image.unpack("I", chains + (index - first_index) * _GNU_HASH_ENTRY_SIZE)
            if entry & 1:
                return range(first_index, index + 1)
            index += 1
