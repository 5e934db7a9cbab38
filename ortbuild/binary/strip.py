"""Stripping ELF files of any architecture without moving a loaded byte.

GNU strip and llvm-strip lay a file out afresh, which silently breaks some files that patchelf has edited, and each
needs a toolchain. Cutting off only what follows the last segment cannot break a file.
"""

import shutil
from pathlib import Path
from typing import Any

from ortbuild.binary.elf_constants import EI_NIDENT, SHF_ALLOC
from ortbuild.files import replacing

_DEBUG_PREFIXES = (".debug", ".zdebug", ".gnu.build.attributes")
_SYMBOL_SECTIONS = (".symtab", ".strtab")
_RELOCATION_TYPES = ("SHT_RELA", "SHT_REL")
_ALIGNMENT = 8


def strip_elf(path: Path) -> bool:
    """Remove symbol tables and debug data.

    Return False, and leave the file untouched, if it has none or they cannot be removed safely.
    """
    from elftools.elf.elffile import ELFFile  # slow to import, and a warm build strips nothing

    with path.open("rb") as stream:
        elf: Any = ELFFile(stream)
        sections = list(elf.iter_sections())
        loaded_end = max(segment["p_offset"] + segment["p_filesz"] for segment in elf.iter_segments())
        if not _can_strip(sections, loaded_end):
            return False

        kept_indexes = [index for index, section in enumerate(sections) if not _is_removable(section)]
        kept = [sections[index] for index in kept_indexes]
        tail = _repack_unloaded_sections(kept, loaded_end)

        header = elf.header
        header["e_shstrndx"] = kept_indexes.index(header["e_shstrndx"])
        header["e_shoff"] = loaded_end + len(tail)
        header["e_shnum"] = len(kept)
        for section in kept:
            tail += elf.structs.Elf_Shdr.build(section.header)

    _rewrite(path, elf.structs.Elf_Ehdr.build(header), loaded_end, tail)
    return True


def _is_loaded(section: Any) -> bool:
    return bool(section["sh_flags"] & SHF_ALLOC)


def _is_removable(section: Any) -> bool:
    if _is_loaded(section):
        return False
    if section.name.startswith(_DEBUG_PREFIXES) or section.name in _SYMBOL_SECTIONS:
        return True
    return section["sh_type"] in _RELOCATION_TYPES


def _can_strip(sections: list[Any], loaded_end: int) -> bool:
    removable = [index for index, section in enumerate(sections) if _is_removable(section)]
    if not removable:
        return False
    if any(sections[index]["sh_offset"] < loaded_end for index in removable):
        return False

    # Dynamic symbols refer to loaded sections by index, so those must keep theirs.
    renumbered = sections[removable[0] :]
    return not any(_is_loaded(section) for section in renumbered)


def _repack_unloaded_sections(sections: list[Any], loaded_end: int) -> bytearray:
    """Return the data of the sections that follow the last segment, without gaps, and update their headers."""
    tail = bytearray()

    def align() -> None:
        padding = -(loaded_end + len(tail)) % _ALIGNMENT
        tail.extend(bytes(padding))

    for section in sections:
        if section["sh_offset"] >= loaded_end and not _is_loaded(section):
            content = section.data()
            align()
            section.header["sh_offset"] = loaded_end + len(tail)
            tail.extend(content)
    align()
    return tail


def _rewrite(path: Path, file_header: bytes, loaded_end: int, tail: bytearray) -> None:
    """Replace the file's header, apart from its identification bytes, and everything after the last segment."""
    with replacing(path) as draft:
        shutil.copy(path, draft)
        with draft.open("r+b") as stream:
            stream.seek(EI_NIDENT)
            stream.write(file_header[EI_NIDENT:])
            stream.truncate(loaded_end)
            stream.seek(loaded_end)
            stream.write(tail)
