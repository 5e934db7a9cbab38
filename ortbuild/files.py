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

_LARGE_FILE_BYTES = 4 * 1024 * 1024


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """Return the file's hash in hexadecimal.

    A large file is hashed only once for as long as it stays the same. A small file is hashed every time, because it
    could be rewritten within one clock tick and so keep its modification time.
    """
    status = path.stat()
    if status.st_size <= _LARGE_FILE_BYTES:
        return _compute_hash(path, algorithm)
    state = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    return _cached_hash(path, algorithm, state)


def _compute_hash(path: Path, algorithm: str) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()


@cache
def _cached_hash(path: Path, algorithm: str, _state: object) -> str:
    """`_state` only serves as a part of the cache key."""
    return _compute_hash(path, algorithm)


def file_state(path: Path) -> str | None:
    """Return a text that changes whenever the file does, or None if there is no such file.

    This is far cheaper than a hash.
    """
    try:
        status = path.stat()
    except OSError:
        return None
    # ctime is left out, because every new hard link changes it.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` atomically if the `with` block succeeds."""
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
    """Return the file's value, or `default` if it is missing or damaged. Use it for files that only save work."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return default


def write_if_changed(path: Path, text: str) -> None:
    """Leave a file alone if it already has this text. Ninja and CMake treat a new modification time as a change."""
    if path.exists() and path.read_text(encoding="utf-8") == text:
        return
    write_atomically(path, text)


def files_under(folder: Path) -> list[Path]:
    """Return every file and link below `folder`, sorted. Links to folders are listed, not followed."""
    files: list[Path] = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            path = folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                files += files_under(path)
            else:
                files.append(path)
    return files


def size_of(path: Path) -> int:
    """Return the size in bytes of a file, or of everything in a folder."""
    if not path.is_dir():
        return path.lstat().st_size
    return sum(file.lstat().st_size for file in files_under(path))


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it exists."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return

    try:
        shutil.rmtree(path)
    except PermissionError:  # caused by git's objects on Windows, and by read-only folders anywhere
        _make_writable(path)
        shutil.rmtree(path)


def _make_writable(folder: Path) -> None:
    for path in [folder, *folder.rglob("*")]:
        if not path.is_symlink():
            path.chmod(stat.S_IRWXU)


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    """Make a hard link, or a copy where that fails. Use it only for files that nobody edits in place."""
    Path(destination).unlink(missing_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
