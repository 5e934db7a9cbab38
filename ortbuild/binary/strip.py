"""Stripping ELF files of any architecture without moving a loaded byte.

GNU strip and llvm-strip lay a file out afresh, which silently breaks some that patchelf has touched,
and each needs a toolchain. Cutting off only what follows the last segment cannot break a file.
"""

import shutil
from pathlib import Path
from typing import Any

from ortbuild.files import replacing

_SHF_ALLOC = 2


def strip_elf(path: Path) -> bool:
    """Drop symbol tables and debug data. False, with the file untouched, where that is not safe."""
    from elftools.elf.elffile import ELFFile  # slow to import, and a warm build strips nothing

    with path.open("rb") as stream:
        elf: Any = ELFFile(stream)
        sections = list(elf.iter_sections())
        end = max(segment["p_offset"] + segment["p_filesz"] for segment in elf.iter_segments())
        dropped = [number for number, section in enumerate(sections) if _is_dispensable(section)]
        if not dropped or any(sections[number]["sh_offset"] < end for number in dropped):
            return False
        # Dynamic symbols refer to loaded sections by number, so those must keep theirs.
        if any(section["sh_flags"] & _SHF_ALLOC for section in sections[dropped[0] :]):
            return False
        kept = [section for number, section in enumerate(sections) if number not in dropped]
        tail = bytearray()
        for section in kept:
            if section["sh_offset"] >= end and not section["sh_flags"] & _SHF_ALLOC:
                content = section.data()
                tail += bytes(-(end + len(tail)) % 8)
                section.header["sh_offset"] = end + len(tail)
                tail += content
        tail += bytes(-(end + len(tail)) % 8)
        header = elf.header
        header["e_shstrndx"] = next(n for n, section in enumerate(kept) if section is sections[header["e_shstrndx"]])
        header["e_shoff"], header["e_shnum"] = end + len(tail), len(kept)
        tail += b"".join(elf.structs.Elf_Shdr.build(section.header) for section in kept)
    with replacing(path) as draft:
        shutil.copy(path, draft)
        with draft.open("r+b") as sink:
            identification = sink.read(16)
            sink.seek(0)
            sink.write(identification + elf.structs.Elf_Ehdr.build(header)[16:])
            sink.truncate(end)
            sink.seek(end)
            sink.write(tail)
    return True


def _is_dispensable(section: Any) -> bool:
    name = section.name
    is_debug = name.startswith((".debug", ".zdebug", ".gnu.build.attributes")) or name in (".symtab", ".strtab")
    is_link_record = section["sh_type"] in ("SHT_RELA", "SHT_REL")
    return (is_debug or is_link_record) and not section["sh_flags"] & _SHF_ALLOC
