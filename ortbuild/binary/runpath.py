"""Setting the RUNPATH of a very large ELF library in constant memory, which is the one thing that patchelf cannot do.

patchelf holds the whole file in memory twice. For the 416 MiB CUDA provider of onnxruntime-gpu 1.23.2, patchelf 0.19.3
peaks at 832 MiB and takes 1.4 CPU seconds; this module peaks at 16 MiB and takes 0.14. The time hardly matters, but
that memory is several times what the rest of a repair needs. Smaller files are left to patchelf where it exists.

The method: a copy of the string table, with the new path added, is appended to the file as a new loaded segment. That
segment takes over the program header of a note, so nothing else has to move.
"""

import struct
from pathlib import Path
from typing import IO, Any, NamedTuple

from ortbuild.binary.elf_constants import DT_NULL, DT_RPATH, DT_RUNPATH, DT_STRSZ, DT_STRTAB, LARGEST_PAGE, PF_R

_DYNAMIC_ENTRY = struct.Struct("<qQ")


class _DynamicEntry(NamedTuple):
    tag: int
    value: int


class _Placement(NamedTuple):
    """Where the new string table is in the file and in memory."""

    offset: int
    address: int
    size: int


def set_runpath(path: Path, runpath: str, *, as_rpath: bool = False) -> bool:
    """Set the RUNPATH, or the RPATH, in place.

    Return False, and leave the file untouched, unless it is a little-endian 64-bit library that
    still has a spare note and a spare dynamic entry, as a linker leaves them.
    """
    from elftools.elf.elffile import ELFFile

    with path.open("r+b") as stream:
        elf: Any = ELFFile(stream)
        if elf.elfclass != 64 or not elf.little_endian:
            return False

        string_section = elf.get_section_by_name(".dynstr")
        dynamic_section = elf.get_section_by_name(".dynamic")
        note_index = _find_spare_note(elf)
        if string_section is None or dynamic_section is None or note_index is None:
            return False

        runpath_offset = string_section["sh_size"]
        strings = string_section.data() + runpath.encode() + b"\0"
        placement = _place_after_everything(elf, path.stat().st_size, len(strings))
        dynamic_table = _new_dynamic_table(
            dynamic_section.data(), placement, _DynamicEntry(DT_RPATH if as_rpath else DT_RUNPATH, runpath_offset)
        )
        if dynamic_table is None:
            return False

        section_index = elf.get_section_index(".dynstr")
        program_header = _new_program_header(elf, note_index, placement)
        section_header = _new_section_header(elf, string_section, placement)

        _write_at(stream, placement.offset, strings)
        _write_at(stream, dynamic_section["sh_offset"], dynamic_table)
        _write_at(stream, elf["e_phoff"] + note_index * elf["e_phentsize"], program_header)
        _write_at(stream, elf["e_shoff"] + section_index * elf["e_shentsize"], section_header)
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


def _place_after_everything(elf: Any, file_size: int, size: int) -> _Placement:
    end_of_memory = max(segment["p_vaddr"] + segment["p_memsz"] for segment in elf.iter_segments())
    return _Placement(offset=_round_up_to_page(file_size), address=_round_up_to_page(end_of_memory), size=size)


def _round_up_to_page(size: int) -> int:
    padding = -size % LARGEST_PAGE
    return size + padding


def _new_dynamic_table(old_table: bytes, strings: _Placement, search_path: _DynamicEntry) -> bytes | None:
    """Return the table with the new strings and search path, or None if it would outgrow its section."""
    entries = []
    for tag, value in _DYNAMIC_ENTRY.iter_unpack(old_table):
        if tag == DT_NULL:
            break
        if tag == DT_RPATH and search_path.tag != DT_RPATH:
            return None
        if tag == DT_STRTAB:
            entries.append(_DynamicEntry(tag, strings.address))
        elif tag == DT_STRSZ:
            entries.append(_DynamicEntry(tag, strings.size))
        elif tag not in (DT_RPATH, DT_RUNPATH):
            entries.append(_DynamicEntry(tag, value))
    entries.append(search_path)
    entries.append(_DynamicEntry(DT_NULL, 0))

    new_table = b"".join(_DYNAMIC_ENTRY.pack(*entry) for entry in entries)
    if len(new_table) > len(old_table):
        return None
    return new_table


def _new_program_header(elf: Any, note_index: int, strings: _Placement) -> bytes:
    header = elf.get_segment(note_index).header
    header["p_type"] = "PT_LOAD"
    header["p_flags"] = PF_R
    header["p_offset"] = strings.offset
    header["p_vaddr"] = strings.address
    header["p_paddr"] = strings.address
    header["p_filesz"] = strings.size
    header["p_memsz"] = strings.size
    header["p_align"] = LARGEST_PAGE
    return bytes(elf.structs.Elf_Phdr.build(header))


def _new_section_header(elf: Any, string_section: Any, strings: _Placement) -> bytes:
    header = string_section.header
    header["sh_offset"] = strings.offset
    header["sh_addr"] = strings.address
    header["sh_size"] = strings.size
    return bytes(elf.structs.Elf_Shdr.build(header))


def _write_at(stream: IO[bytes], offset: int, content: bytes) -> None:
    stream.seek(offset)
    stream.write(content)
