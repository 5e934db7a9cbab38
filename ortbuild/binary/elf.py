"""Reading an ELF file as glibc's loader sees it.

pyelftools is slow, so it reads only what is rarely needed: symbols and Arm attributes.
"""

import mmap
from pathlib import Path
from typing import Any

from ortbuild.binary import elf_constants as elf
from ortbuild.binary.elf_image import ElfImage
from ortbuild.binary.facts import Binary

_ARCHITECTURES = {elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64", elf.EM_ARM: "armv7l", elf.EM_386: "i686"}
_GPU_MACHINES = (elf.EM_CUDA, elf.EM_AMDGPU)

# The records of the symbol version tables. The last field of each is the distance to the next record.
_NEEDED_LIBRARY = "4xIII"  # the library's name, and the distance to its first version
_NEEDED_VERSION = "4xH2xII"  # the version's flags, and its name
_DEFINED_VERSION = "12xII"  # the distance to the version's name


def read_elf(path: Path) -> Binary | None:
    """Return the file's facts, or None if no loader loads it: an object file, GPU code or detached debug symbols."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        image = ElfImage(data)
        if not _is_loadable(image):
            return None

        machine = image.header.machine
        arch = _ARCHITECTURES.get(machine, f"machine {machine}")
        damage = _find_damage(image)
        if damage:
            return Binary(path, "elf", (arch,), damage=damage)
        return _read_facts(path, image, arch)


def _is_loadable(image: ElfImage) -> bool:
    if image.header.file_type not in (elf.ET_EXEC, elf.ET_DYN) or image.header.machine in _GPU_MACHINES:
        return False
    # A file of detached debug symbols keeps the header of the dynamic table, but not its content.
    dynamic = image.find_program_header(elf.PT_DYNAMIC)
    return dynamic is None or dynamic.segment.size > 0


def _find_damage(image: ElfImage) -> str | None:
    for segment in image.loaded_segments:
        if segment.size and segment.offset + segment.size > len(image.data):
            return "a segment reaches past the end of the file"
        if (segment.address - segment.offset) % elf.SMALLEST_PAGE:
            return "a segment's file offset and address disagree"
    return None


def _read_facts(path: Path, image: ElfImage, arch: str) -> Binary:
    dynamic = _DynamicTable(image)
    sections = image.sections()
    soname = dynamic.first_string(elf.DT_SONAME)
    interpreter = _interpreter(image)

    # A position-independent program has the file type of a library, and some libraries name an interpreter.
    is_position_independent_program = interpreter is not None and soname is None

    arm_attributes = {}
    if arch == "armv7l" and sections:
        arm_attributes = _arm_attributes(path, image.header.flags)

    return Binary(
        path=path,
        format="elf",
        archs=(arch,),
        is_program=image.header.file_type == elf.ET_EXEC or is_position_independent_program,
        name=soname,
        needed=dynamic.strings(elf.DT_NEEDED),
        rpath=dynamic.search_path(elf.DT_RPATH) or (),
        runpath=dynamic.search_path(elf.DT_RUNPATH),
        versions_needed=dynamic.versions_needed(),
        versions_defined=dynamic.versions_defined(),
        interpreter=interpreter,
        executable_stack=_has_executable_stack(image, arch),
        segments=image.loaded_segments,
        fatbin=sections.get(".nv_fatbin"),
        has_symbols=".symtab" in sections,
        arm_attributes=arm_attributes,
    )


def _interpreter(image: ElfImage) -> str | None:
    header = image.find_program_header(elf.PT_INTERP)
    if header is None:
        return None
    return image.string_at(header.segment.offset)


def _has_executable_stack(image: ElfImage, arch: str) -> bool:
    header = image.find_program_header(elf.PT_GNU_STACK)
    if header is None:
        # Without the header, the stack is executable everywhere but on AArch64.
        return arch != "aarch64"
    return bool(header.flags & elf.PF_X)


class _DynamicTable:
    """The dynamic table, with the strings and the symbol version tables that it points to."""

    def __init__(self, image: ElfImage) -> None:
        self._image = image
        self._tags = image.dynamic_tags()
        self._string_table = 0
        if self._tags:
            self._string_table = image.file_offset(self._tags[elf.DT_STRTAB][0])

    def _string(self, offset: int) -> str:
        return self._image.string_at(self._string_table + offset)

    def strings(self, tag: int) -> tuple[str, ...]:
        return tuple(self._string(offset) for offset in self._tags.get(tag, ()))

    def first_string(self, tag: int) -> str | None:
        strings = self.strings(tag)
        return strings[0] if strings else None

    def search_path(self, tag: int) -> tuple[str, ...] | None:
        """Return the folders of the RPATH or the RUNPATH, or None if the file does not have that tag."""
        text = self.first_string(tag)
        if text is None:
            return None
        if not text:
            return ()
        return tuple(text.split(":"))

    def versions_needed(self) -> dict[str, tuple[str, ...]]:
        versions = {}
        for address in self._tags.get(elf.DT_VERNEED, ()):
            table = self._image.file_offset(address)
            for offset, (library_name, distance) in self._image.linked_records(_NEEDED_LIBRARY, table):
                versions[self._string(library_name)] = self._required_versions(offset + distance)
        return versions

    def _required_versions(self, first_record: int) -> tuple[str, ...]:
        """Return the versions that one library must define. The loader does not insist on weak ones."""
        names = []
        for _, (flags, name) in self._image.linked_records(_NEEDED_VERSION, first_record):
            if not flags & elf.VER_FLG_WEAK:
                names.append(self._string(name))
        return tuple(names)

    def versions_defined(self) -> tuple[str, ...]:
        names = []
        for address in self._tags.get(elf.DT_VERDEF, ()):
            table = self._image.file_offset(address)
            for offset, (distance,) in self._image.linked_records(_DEFINED_VERSION, table):
                (name,) = self._image.unpack("I", offset + distance)
                names.append(self._string(name))
        return tuple(names)


def _arm_attributes(path: Path, header_flags: int) -> dict[str, int]:
    """Return the numeric build attributes of a 32-bit Arm file, and whether it has the soft-float ABI."""
    from elftools.elf.elffile import ELFFile

    is_soft_float = bool(header_flags & elf.EF_ARM_ABI_FLOAT_SOFT)
    attributes = {"soft_float_abi": int(is_soft_float)}

    with path.open("rb") as stream:
        section: Any = ELFFile(stream).get_section_by_name(".ARM.attributes")
        if section is None:
            return attributes
        for vendor in section.iter_subsections("aeabi"):
            for scope in vendor.iter_subsubsections():
                for attribute in scope.iter_attributes():
                    if isinstance(attribute.value, int):
                        attributes[attribute.tag] = attribute.value
    return attributes


def symbols_needing(path: Path, versions: set[str]) -> list[str]:
    """Return the imported symbols that need one of `versions`, as `name@version`."""
    from elftools.elf.elffile import ELFFile

    with path.open("rb") as stream:
        sections: dict[str, Any] = {section["sh_type"]: section for section in ELFFile(stream).iter_sections()}
        needed_versions = sections.get("SHT_GNU_verneed")
        symbol_versions = sections.get("SHT_GNU_versym")
        symbol_table = sections.get("SHT_DYNSYM")
        if needed_versions is None or symbol_versions is None or symbol_table is None:
            return []

        version_names = {}
        for _, library_versions in needed_versions.iter_versions():
            for version in library_versions:
                if version.name in versions:
                    version_names[version["vna_other"]] = version.name

        # This section holds one 16-bit version index for each symbol.
        version_indexes = memoryview(symbol_versions.data()).cast("H")
        symbols = []
        for symbol_index, version_index in enumerate(version_indexes):
            if version_index in version_names:
                symbol = symbol_table.get_symbol(symbol_index)
                symbols.append(f"{symbol.name}@{version_names[version_index]}")
        return sorted(symbols)
