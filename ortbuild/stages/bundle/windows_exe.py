"""A real .exe without a compiler: distlib's launcher, as pip uses it, with our manifest."""

import io
import struct
import zipfile
from importlib import resources
from pathlib import Path
from xml.etree import ElementTree

from ortbuild.errors import BadInput
from ortbuild.recipe import Bundle
from ortbuild.targets import Target

_RT_MANIFEST = 24
_READABLE_DATA = 0x40000040
_MANIFEST = """<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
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
# The launcher has Python run the .exe itself, as a zip; it lies first on sys.path.
_MAIN = """import os, runpy, sys
runpy.run_path(os.path.join(os.path.dirname(os.path.abspath(sys.path.pop(0))), "start.py"), run_name="__main__")
"""


def manifest_of(bundle: Bundle) -> bytes:
    if bundle.manifest is None:
        return _MANIFEST.format(level=bundle.execution_level).encode()
    fix = "Windows would refuse to start the app. Correct it, or use `execution_level`."
    try:
        root = ElementTree.parse(bundle.manifest).getroot()
    except ElementTree.ParseError as error:
        raise BadInput(f"{bundle.manifest}:{error.position[0]}: not valid XML: {error}.", fix) from error
    if not root.tag.endswith("}assembly"):
        raise BadInput(f"{bundle.manifest} is not an application manifest: it has no <assembly xmlns=...>.", fix)
    return bundle.manifest.read_bytes()


def write_exe(destination: Path, target: Target, bundle: Bundle) -> None:
    stub = (resources.files("distlib") / ("t64.exe" if target.arch == "x86_64" else "t64-arm.exe")).read_bytes()
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), _MAIN)
    shebang = b'#!<launcher_dir>\\"python\\python.exe" -I -B\n'
    destination.write_bytes(_with_manifest(stub, manifest_of(bundle)) + shebang + script.getvalue())
    destination.chmod(0o755)


def _with_manifest(stub: bytes, manifest: bytes) -> bytes:
    """Put the manifest in a new last section and point the resource at it, so that nothing else moves."""
    import pefile

    pe = pefile.PE(data=stub)
    header, last = pe.OPTIONAL_HEADER, pe.sections[-1]
    address, size = header.SizeOfImage, _rounded(len(manifest), header.FileAlignment)
    kind = next(entry for entry in pe.DIRECTORY_ENTRY_RESOURCE.entries if entry.id == _RT_MANIFEST)
    resource = kind.directory.entries[0].directory.entries[0].data.struct
    pe.set_bytes_at_rva(resource.OffsetToData, bytes(resource.Size))
    resource.OffsetToData, resource.Size = address, len(manifest)
    pe.FILE_HEADER.NumberOfSections += 1
    header.SizeOfImage, header.CheckSum = address + _rounded(len(manifest), header.SectionAlignment), 0
    image = bytearray(pe.write())
    section = (b".mani", len(manifest), address, size, len(image), _READABLE_DATA)
    struct.pack_into("<8s4I12xI", image, last.get_file_offset() + last.sizeof(), *section)
    return bytes(image) + manifest.ljust(size, b"\0")


def _rounded(size: int, unit: int) -> int:
    return size + -size % unit
