"""The list of a stored folder's files, by which a damaged or deleted one is noticed.

A file is read again only if its time has changed, as in a copy of the store.
"""

import json
import os
import stat
from fnmatch import fnmatchcase
from pathlib import Path

from isal import isal_zlib

from ortbuild.files import files_under, read_json, write_atomically


def write(folder: Path, tally: Path, volatile: str) -> None:
    """`volatile` is a pattern for the files that change when programs run from the folder."""
    names = (file.relative_to(folder).as_posix() for file in files_under(folder))
    paths = {name: f"{folder}/{name}" for name in names if not fnmatchcase(name, volatile)}
    write_atomically(tally, json.dumps({name: [*_state(path), _content(path)] for name, path in paths.items()}))


def holds(folder: Path, tally: Path, volatile: str) -> bool:
    if not (tally.is_file() and folder.is_dir()):
        return False
    listed = read_json(tally, None) if tally.stat().st_size else {}  # an empty one stands for the folder as it is
    if not isinstance(listed, dict):
        return False
    try:
        touched = [name for name, row in listed.items() if _state(f"{folder}/{name}") != row[:2]]
        if any(_content(f"{folder}/{name}") != listed[name][2] for name in touched):
            return False
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return False
    if touched or not tally.stat().st_size:
        write(folder, tally, volatile)
    return True


def _state(path: str) -> list[int]:
    """Plain strings, since a warm build looks at tens of thousands of files."""
    status = os.lstat(path)
    return [status.st_size, 0 if stat.S_ISLNK(status.st_mode) else status.st_mtime_ns]


def _content(path: str) -> int | str:
    """A CRC, since this guards against accidents, and SHA-256 would take ten times as long."""
    if (file := Path(path)).is_symlink():
        return str(file.readlink())
    crc = 0
    with file.open("rb") as stream:
        while chunk := stream.read(2**20):
            crc = isal_zlib.crc32(chunk, crc)
    return crc
