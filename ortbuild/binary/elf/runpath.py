"""Setting the RUNPATH of a very large ELF library in constant memory, which is the one thing that patchelf cannot do.

patchelf holds the whole file in memory twice. For the 416 MiB CUDA provider of onnxruntime-gpu 1.23.2, patchelf 0.19.3
peaks at 832 MiB and takes 1.4 CPU seconds; this module peaks at 16 MiB and takes 0.14. The time hardly matters, but
that memory is several times what the rest of a repair needs. Smaller files are left to patchelf where it exists.

The method: a copy of the string table, with the new path added, is appended to the file as a new loaded segment. That
segment takes over the program header of a note, so nothing else has to move.
"""

from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from ortbuild.binary.elf.constants import LARGEST_PAGE, PF_R
from ortbuild.binary.elf.in_place import write_at, write_dynamic_table, write_program_header
from ortbuild.binary.facts import round_up


def set_runpath(path: Path, runpath: str, *, as_rpath: bool = False) -> bool:
    """Set the RUNPATH, or the RPATH, in place.

    Return False, and leave the file untouched, unless it is a little-endian 64-bit library that
    still has a spare note and a spare dynamic entry, as a linker leaves them.
    """
    with path.open("r+b") as stream:
        elf: Any = ELFFile(stream)
        if elf.elfclass != 64 or not elf.little_endian:
            return False

        string_section = elf.get_section_by_name(".dynstr")
        dynamic_section = elf.get_section_by_name(".dynamic")
        note_index = _find_spare_note(elf)
        if string_section is None or dynamic_section is None or note_index is None:
            return False

        *entries, closing_entry = (tag.entry for tag in dynamic_section.iter_tags())
        if not as_rpath and any(entry["d_tag"] == "DT_RPATH" for entry in entries):
            return False
        entries = [entry for entry in entries if entry["d_tag"] not in ("DT_RPATH", "DT_RUNPATH")]
        added = closing_entry.copy()
        added.update({"d_tag": "DT_RPATH" if as_rpath else "DT_RUNPATH", "d_val": string_section["sh_size"]})
        entries += [added, closing_entry]
        if len(entries) * elf.structs.Elf_Dyn.sizeof() > dynamic_section["sh_size"]:
            return False

        strings = string_section.data() + runpath.encode() + b"\0"
        size = len(strings)
        offset = round_up(path.stat().st_size, LARGEST_PAGE)
        end_of_memory = max(segment["p_vaddr"] + segment["p_memsz"] for segment in elf.iter_segments())
        address = round_up(end_of_memory, LARGEST_PAGE)
        new_values = {"DT_STRTAB": address, "DT_STRSZ": size}
        for entry in entries:
            entry["d_val"] = new_values.get(entry["d_tag"], entry["d_val"])

        segment = elf.get_segment(note_index).header
        segment.update({"p_type": "PT_LOAD", "p_flags": PF_R, "p_align": LARGEST_PAGE})
        segment.update({"p_offset": offset, "p_vaddr": address, "p_paddr": address, "p_filesz": size, "p_memsz": size})
        section = string_section.header
        section.update({"sh_offset": offset, "sh_addr": address, "sh_size": size})
        section_position = elf["e_shoff"] + elf.get_section_index(".dynstr") * elf["e_shentsize"]

        write_at(elf, offset, strings)
        write_dynamic_table(elf, dynamic_section["sh_offset"], entries)
        write_program_header(elf, note_index, segment)
        write_at(elf, section_position, elf.structs.Elf_Shdr.build(section))
    return True


def _find_spare_note(elf: Any) -> int | None:
    """Return the index of the last note's program header, if it comes after those of all loaded segments.

    An earlier one cannot be used, since loaded segments must be listed in the order of their addresses.
    """
    note_index = None
    for index, segment in enumerate(elf.iter_segments()):
        if segment["p_type"] == "PT_NOTE":
            note_index = index
        elif segment["p_type"] == "PT_LOAD":
            note_index = None
    return note_index
