"""Setting an ELF file's RUNPATH without reading the file. patchelf holds it in memory twice, and a CUDA provider
has 400 MB.

A longer copy of the string table goes into a new segment at the end, for which the header of a note makes room.
"""

import struct
from pathlib import Path
from typing import Any

_DT_NULL, _DT_STRTAB, _DT_STRSZ, _DT_RPATH, _DT_RUNPATH = 0, 5, 10, 15, 29
_TAG = struct.Struct("<qQ")
_PF_R, _LARGEST_PAGE = 4, 65536


def set_runpath(path: Path, runpath: str) -> bool:
    """In place. False, with the file untouched, unless it is a 64-bit library as a linker leaves them."""
    from elftools.elf.elffile import ELFFile

    with path.open("r+b") as stream:
        elf: Any = ELFFile(stream)
        segments, sections = [each.header for each in elf.iter_segments()], list(elf.iter_sections())
        strings, dynamic = elf.get_section_by_name(".dynstr"), elf.get_section_by_name(".dynamic")
        kinds = [segment["p_type"] for segment in segments]
        # Loaded segments must stay in the order of their addresses.
        spare = [n for n, kind in enumerate(kinds) if kind == "PT_NOTE" and "PT_LOAD" not in kinds[n:]]
        if elf.elfclass != 64 or not elf.little_endian or strings is None or dynamic is None or not spare:
            return False
        slots = list(_TAG.iter_unpack(dynamic.data()))
        tags = [tag for tag in slots[: [kind for kind, _ in slots].index(_DT_NULL)] if tag[0] != _DT_RUNPATH]
        if len(tags) + 2 > len(slots) or any(kind == _DT_RPATH for kind, _ in tags):
            return False

        table = strings.data() + runpath.encode() + b"\0"
        offset = _rounded(path.stat().st_size)
        address = _rounded(max(each["p_vaddr"] + each["p_memsz"] for each in segments))
        moved = {_DT_STRTAB: address, _DT_STRSZ: len(table)}
        tags = [*((kind, moved.get(kind, value)) for kind, value in tags), (_DT_RUNPATH, strings["sh_size"])]
        segment = segments[spare[-1]]
        segment.update({"p_type": "PT_LOAD", "p_flags": _PF_R, "p_offset": offset, "p_align": _LARGEST_PAGE})
        segment.update({"p_vaddr": address, "p_paddr": address, "p_filesz": len(table), "p_memsz": len(table)})
        strings.header.update({"sh_offset": offset, "sh_addr": address, "sh_size": len(table)})
        number = [section.name for section in sections].index(".dynstr")
        for place, content in {
            offset: table,
            dynamic["sh_offset"]: b"".join(_TAG.pack(*tag) for tag in [*tags, (_DT_NULL, 0)]),
            elf["e_phoff"] + spare[-1] * elf["e_phentsize"]: elf.structs.Elf_Phdr.build(segment),
            elf["e_shoff"] + number * elf["e_shentsize"]: elf.structs.Elf_Shdr.build(strings.header),
        }.items():
            stream.seek(place)
            stream.write(content)
    return True


def _rounded(size: int) -> int:
    return size + -size % _LARGEST_PAGE
