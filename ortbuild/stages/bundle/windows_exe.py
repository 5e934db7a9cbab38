"""Making a real .exe without a compiler: distlib's launcher, as pip uses it, with the app's manifest."""

import io
import struct
import zipfile
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from ortbuild.errors import BadInput
from ortbuild.recipe import Bundle
from ortbuild.targets import Target

_RT_MANIFEST = 24  # the type of a manifest among a program's resources
_READABLE_INITIALIZED_DATA = 0x40000040  # a section's flags
_SECTION_HEADER = struct.Struct("<8s4I12xI")

_MANIFEST_TEMPLATE = """<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">
  <trustInfo xmlns="urn:schemas-microsoft-com:asm.v3">
    <security>
      <requestedPrivileges>
        <requestedExecutionLevel level="{level}" uiAccess="false"/>
      </requestedPrivileges>
    </security>
  </trustInfo>
</assembly>
"""
_SHEBANG = b'#!<launcher_dir>\\"python\\python.exe" -I -B\n'
# distlib's launcher has Python run the .exe itself as a zip, so the .exe is the first entry of sys.path.
_MAIN_SCRIPT = """import os, runpy, sys
runpy.run_path(os.path.join(os.path.dirname(os.path.abspath(sys.path.pop(0))), "start.py"), run_name="__main__")
"""


class _SectionHeader(NamedTuple):
    """The fields of _SECTION_HEADER, in its order."""

    name: bytes
    size_in_memory: int
    address: int
    size_in_file: int
    file_offset: int
    flags: int


def windows_manifest(bundle: Bundle) -> bytes:
    """Return the app's manifest: the recipe's own, if Windows would accept it, or one for its `execution_level`."""
    if bundle.manifest is None:
        return _MANIFEST_TEMPLATE.format(level=bundle.execution_level).encode()
    _check_manifest(bundle.manifest)
    return bundle.manifest.read_bytes()


def _check_manifest(file: Path) -> None:
    fix = "Windows would refuse to start the app. Correct it, or use `execution_level`."
    try:
        root = ElementTree.parse(file).getroot()
    except ElementTree.ParseError as error:
        line, _column = error.position
        raise BadInput(f"{file}:{line}: not valid XML: {error}.", fix) from error
    if not root.tag.endswith("}assembly"):
        raise BadInput(f"{file} is not an application manifest: it has no <assembly xmlns=...>.", fix)


def write_exe(destination: Path, target: Target, bundle: Bundle) -> None:
    """Write a program that runs the start.py beside it with the bundle's Python."""
    stub_name = "t64.exe" if target.arch == "x86_64" else "t64-arm.exe"
    stub = (resources.files("distlib") / stub_name).read_bytes()

    program = _with_manifest(stub, windows_manifest(bundle))
    destination.write_bytes(program + _SHEBANG + _zipped_main_script())
    destination.chmod(0o755)


def _zipped_main_script() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), _MAIN_SCRIPT)
    return buffer.getvalue()


def _with_manifest(stub: bytes, manifest: bytes) -> bytes:
    """Put the manifest in a new last section and point the resource at it, so that nothing else moves."""
    import pefile

    pe = pefile.PE(data=stub)
    header = pe.OPTIONAL_HEADER
    address = header.SizeOfImage

    # Blank out the old manifest, and point its resource at the new one.
    resource = _manifest_resource(pe)
    pe.set_bytes_at_rva(resource.OffsetToData, bytes(resource.Size))
    resource.OffsetToData = address
    resource.Size = len(manifest)

    pe.FILE_HEADER.NumberOfSections += 1
    header.SizeOfImage = address + _round_up(len(manifest), header.SectionAlignment)
    header.CheckSum = 0
    image = bytearray(pe.write())

    section = _SectionHeader(
        name=b".mani",
        size_in_memory=len(manifest),
        address=address,
        size_in_file=_round_up(len(manifest), header.FileAlignment),
        file_offset=len(image),
        flags=_READABLE_INITIALIZED_DATA,
    )
    last_section = pe.sections[-1]
    end_of_section_table = last_section.get_file_offset() + last_section.sizeof()
    _SECTION_HEADER.pack_into(image, end_of_section_table, *section)
    return bytes(image) + manifest.ljust(section.size_in_file, b"\0")


def _manifest_resource(pe: Any) -> Any:
    """Return the entry with the manifest's address and size. Resources are filed by type, name and language."""
    types = {entry.id: entry for entry in pe.DIRECTORY_ENTRY_RESOURCE.entries}
    first_name = types[_RT_MANIFEST].directory.entries[0]
    first_language = first_name.directory.entries[0]
    return first_language.data.struct


def _round_up(size: int, alignment: int) -> int:
    padding = -size % alignment
    return size + padding
