"""Hashing, listing, writing and removing files."""

import hashlib
import json
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from ortbuild.errors import BadInput

MAX_TEXT_BYTES = 64 * 2**20
_LARGE_FILE_BYTES = 4 * 1024 * 1024
_MAX_NAMED_PATHS = 5
_HASHED_AT_ONCE = 2**18
_DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}\.draft")
_WINDOWS_JUNCTION = 0xA0000003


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
    digest = hashlib.new(algorithm)
    with path.open("rb", buffering=0) as stream:
        for chunk in iter(lambda: stream.read(_HASHED_AT_ONCE), b""):
            digest.update(chunk)
    return digest.hexdigest()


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


def new_draft(folder: Path) -> Path:
    """Return an unused, hidden path for something that is only half there."""
    return folder / f".{uuid.uuid4().hex}.draft"


def is_draft(path: Path) -> bool:
    return _DRAFT_NAME.fullmatch(path.name) is not None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` atomically if the `with` block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = new_draft(path.parent)
    try:
        yield draft
        draft.replace(path)
    finally:
        remove(draft)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def check_writable(folder: Path, fix: str = "Use another --out.") -> None:
    """Refuse a folder that can be neither written to nor created."""
    candidates = (folder, *folder.absolute().parents)
    existing = next(filter(os.path.lexists, candidates), folder)  # none exists on a drive that is not there
    if existing.is_symlink() and not existing.exists():
        # Creating the folder might fill the mount point of a disk that is not plugged in.
        raise BadInput(
            f"Cannot write to {folder}: {existing} is a link to {existing.readlink()}, which is not there.",
            "Create that folder, or remove the link.",
        )
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise BadInput(f"Cannot write to {folder}: {existing} is a file, or is read-only.", fix)


def read_limited(path: Path, limit: int = MAX_TEXT_BYTES, fix: str = "Check that this is the right file.") -> bytes:
    """Return the content of a file of the user's, unless it is too large to be what it is meant to be."""
    size = path.stat().st_size
    if size > limit:
        raise BadInput(f"{path} has {size:,} bytes, and the limit for such a file is {limit:,}.", fix)
    return path.read_bytes()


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


def entries_of(folder: Path) -> list[Path]:
    """Return what lies directly in a folder, sorted. A folder that is not there has nothing."""
    try:
        return sorted(folder.iterdir()) if folder.is_dir() else []
    except FileNotFoundError:  # another process has just deleted it
        return []


def is_real_folder(path: Path) -> bool:
    """Return whether this is a folder itself, and not a link or a Windows junction that leads to one."""
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    is_junction = getattr(status, "st_reparse_tag", None) == _WINDOWS_JUNCTION
    return stat.S_ISDIR(status.st_mode) and not is_junction


def lies_in(path: Path, place: Path) -> bool:
    """Return whether `path` is `place` or lies below it, whichever links, mounts or letter case lead to either."""
    if not place.exists():
        return False
    real_path = Path(os.path.realpath(path))
    return any(candidate.exists() and candidate.samefile(place) for candidate in (real_path, *real_path.parents))


def size_of(path: Path) -> int:
    """Return the size in bytes of a file, or of everything in a folder.

    What cannot be read, or is deleted by another process meanwhile, counts as nothing.
    """
    try:
        if is_real_folder(path):
            return sum(size_of(entry) for entry in path.iterdir())
        return path.lstat().st_size
    except OSError:
        return 0


def move(source: Path, destination: Path) -> None:
    """Move a file or a folder to an unused path. To another disk this is a copy, which can stop halfway."""
    with suppress(OSError):
        source.rename(destination)
        return

    if is_real_folder(source):
        _copy_folder(source, destination)
    else:
        shutil.copy2(source, destination)
    remove(source)


def _copy_folder(source: Path, destination: Path) -> None:
    try:
        shutil.copytree(source, destination, symlinks=True)
    except shutil.Error as error:  # on a full disk, it lists every file
        _source, _destination, first_reason = error.args[0][0]
        raise OSError(first_reason) from error


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it exists. No link is followed."""
    if not is_real_folder(path):
        path.unlink(missing_ok=True)
        return

    try:
        shutil.rmtree(path)
    except PermissionError:  # caused by git's objects on Windows, and by read-only folders anywhere
        _make_removable(path)
        shutil.rmtree(path)


def _make_removable(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for entry in folder.iterdir():
        if is_real_folder(entry):
            _make_removable(entry)
        elif os.name == "nt" and not entry.is_symlink():
            # Elsewhere a file's mode does not matter, and it may be shared with a file of the user's by a hard link.
            entry.chmod(stat.S_IWRITE)


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    """Make a hard link, or a copy where that fails. Use it only for files that nobody edits in place."""
    Path(destination).unlink(missing_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def name_some(paths: Sequence[Path]) -> str:
    """Return the first few paths for a message, and the number of the others."""
    named = ", ".join(str(path) for path in paths[:_MAX_NAMED_PATHS])
    if len(paths) <= _MAX_NAMED_PATHS:
        return named
    return f"{named} and {len(paths) - _MAX_NAMED_PATHS} more"
