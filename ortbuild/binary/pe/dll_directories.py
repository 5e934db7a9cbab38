"""The folders that Python packages add to the DLL search path of Windows, as far as their source shows them."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from ortbuild.binary.contents import Contents

_CALL = b"add_dll_directory("
_DELVEWHEEL_PATCH = re.compile(rb"# start delvewheel patch.*?# end delvewheel patch", re.DOTALL)


class DllDirectory(NamedTuple):
    folder: Path
    serves: Path
    """The folder whose extension modules are imported only after it was added."""


def added_dll_directories(contents: Contents) -> list[DllDirectory]:
    """Return the folders that a script which calls `os.add_dll_directory` is in, or that it names.

    delvewheel's folders are left out, since they are known by their name.
    """
    dll_folders = {path.parent for path in contents.binaries if path.suffix.lower() == ".dll"}

    directories: list[DllDirectory] = []
    for script in contents.scripts:
        source = _DELVEWHEEL_PATCH.sub(b"", script.read_bytes())
        if _CALL in source:
            directories.append(DllDirectory(script.parent, serves=script.parent))
            directories += _named_directories(script, source, sorted(dll_folders))
    return directories


def _named_directories(script: Path, source: bytes, folders: Collection[Path]) -> Iterator[DllDirectory]:
    """Yield the folders that the script quotes or imports: those below it, and those beside a package that it is in."""
    for folder in folders:
        name = re.escape(folder.name.encode())
        if not re.search(rb"""["'/\\]%b["']|import %b\b""" % (name, name), source):
            continue
        if folder.is_relative_to(script.parent):
            yield DllDirectory(folder, serves=script.parent)
        elif script.is_relative_to(folder.parent):
            yield DllDirectory(folder, serves=folder.parent)
