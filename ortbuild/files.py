"""Hashing, listing, writing and removing files."""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """A large file is hashed once while it stays the same; a small one could change within a clock tick."""
    status = path.stat()
    hasher = _hash if status.st_size > 2**22 else _hash.__wrapped__
    return hasher(path, algorithm, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


@cache
def _hash(path: Path, algorithm: str, _state: object) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()


def file_state(path: Path) -> str | None:
    """Changes whenever the file does, and is far cheaper than a hash. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"  # not ctime, which every new hard link changes


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def read_json(path: Path, default: Any) -> Any:
    """For notes that only save work: one that is absent or damaged counts as `default`."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return default


def write_if_changed(path: Path, text: str) -> None:
    """For inputs of Ninja and CMake, which take a new time for a change."""
    if not (path.exists() and path.read_text(encoding="utf-8") == text):
        write_atomically(path, text)


def files_under(folder: Path) -> list[Path]:
    """Every file and link below `folder`, sorted. Links to folders are listed, not followed."""
    found: list[Path] = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            path = folder / entry.name
            found += files_under(path) if entry.is_dir(follow_symlinks=False) else [path]
    return found


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in (files_under(path) if path.is_dir() else [path]))


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # git's objects on Windows, and read-only folders anywhere
        for entry in [path, *path.rglob("*")]:
            if not entry.is_symlink():
                entry.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    """For files that nobody edits in place: both names may share their data."""
    Path(destination).unlink(missing_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
