"""Programs that open ONNX Runtime's C library by name, so that their headers do not list it."""

import re

from ortbuild.binary.contents import RUNTIME_LIBRARY, Contents
from ortbuild.binary.facts import Binary, find_all, mentions
from ortbuild.binary.loader import LibraryRequest

_ENTRY_POINT = b"OrtGetApiBase"
# What only a program contains that has ONNX Runtime linked into it.
_PART_OF_THE_RUNTIME = b"onnxruntime_providers_shared"

# A whole C string, or the end of one. On Windows it may have a zero after each letter.
_WIDE_DLL_NAME = re.escape("onnxruntime.dll".encode("utf-16-le"))
_NAME_BY_FORMAT = {
    "elf": re.compile(rb"/?libonnxruntime\.so[.\d]*(?=\0)"),
    "macho": re.compile(rb"/?libonnxruntime[.\d]*\.dylib(?=\0)"),
    "pe": re.compile(rb"([/\\]\0?)?(onnxruntime\.dll|" + _WIDE_DLL_NAME + rb")(?=\0)"),
}


def opened_runtime(program: Binary, contents: Contents) -> list[LibraryRequest]:
    """Return the request with which a program opens the library, as far as its strings show that it can fail."""
    names = _names_in(program)
    if not names:
        return []

    present = {file.name for file in contents.loadable}
    shipped_names = [name for name in names if _file_name(name) in present]
    if not shipped_names:
        return [LibraryRequest(_file_name(names[0]))]

    # The program may build a path from the name, or a script may set the search path. So this is no certain failure.
    if any(name != _file_name(name) for name in shipped_names):
        return []
    return [LibraryRequest(shipped_names[0], optional=True)]


def _names_in(program: Binary) -> list[str]:
    """Return the names under which a program looks for the library. One that ends a path keeps its separator."""
    if not program.is_program or program.damage:
        return []
    if any(RUNTIME_LIBRARY.search(name) for name in (*program.needed, *program.delayed)):
        return []
    if not mentions(program.path, _ENTRY_POINT) or mentions(program.path, _PART_OF_THE_RUNTIME):
        return []

    matches = find_all(program.path, _NAME_BY_FORMAT[program.format])
    return [match.replace(b"\0", b"").decode() for match in matches]


def _file_name(name: str) -> str:
    return name.lstrip("/\\")
