"""Move a build's result into its output folder, whole or not at all, and without losing a file of the user's."""

import os
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import entries_of, name_some
from ortbuild.progress import log
from ortbuild.stages.report.written import seal, written_files
from ortbuild.store import Store, swap
from ortbuild.store.listing import Listing, is_disposable

# Every ext4 disk has the first at its top, and the second is our lock on Windows.
_NOT_USER_FILES = ("lost+found", ".ortbuild.lock")


def check_replaceable(folder: Path) -> None:
    """Refuse an output folder that cannot or should not be replaced. Call this before the work starts."""
    real_folder = real_place(folder)
    if real_folder.parent.is_dir():
        with swap.locked(real_folder):
            _earlier_output(folder)


def real_place(path: Path) -> Path:
    """Return where an output's path leads, and refuse it if its parent folder is missing and cannot be created."""
    real_path = Path(os.path.realpath(path))
    # The rest is checked under the lock, since the output itself is absent for a moment while it is replaced.
    if not real_path.parent.is_dir():
        check_writable(path)
    return real_path


def _earlier_output(folder: Path) -> Listing:
    """Return what ortbuild wrote in the folder, and refuse one that is neither empty nor an output."""
    check_writable(folder)
    written = written_files(folder.resolve())
    entries = _entries_worth_keeping(folder)
    if entries and not written:
        raise BadInput(
            f"{folder} holds files that ortbuild did not put there: {name_some(entries)}.",
            "Move them, or use another --out.",
        )
    return written


def _entries_worth_keeping(folder: Path) -> list[Path]:
    return [entry for entry in entries_of(folder) if entry.name not in _NOT_USER_FILES and not is_disposable(entry)]


def check_writable(folder: Path, fix: str = "Use another --out.") -> None:
    """Refuse a folder that can be neither written to nor created."""
    existing = _nearest_existing_path(folder)
    if existing.is_symlink() and not existing.exists():
        # Creating the folder might fill the mount point of a disk that is not plugged in.
        raise BadInput(
            f"Cannot write to {folder}: {existing} is a link to {existing.readlink()}, which is not there.",
            "Create that folder, or remove the link.",
        )
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise BadInput(f"Cannot write to {folder}: {existing} is a file, or is read-only.", fix)


def _nearest_existing_path(path: Path) -> Path:
    for candidate in (path, *path.absolute().parents):
        if os.path.lexists(candidate):
            return candidate
    return path  # such as on a drive that is not there


def publish(store: Store, finished: Path, folder: Path) -> None:
    """Replace the output in `folder`, or where that link leads, with `finished`. If that fails, the old one stays."""
    seal(finished)
    new_names = {entry.name for entry in finished.iterdir()}

    real_folder = real_place(folder)
    with store.replacing_output(real_folder):
        written = _earlier_output(folder)  # a compile may have taken hours since the first check
        swap.replace(real_folder, finished, written)
        others = [entry for entry in _entries_worth_keeping(folder) if entry.name not in new_names]

    if others:
        log.warning(
            "Kept what ortbuild did not write: %s. A signature among these was made for the earlier output.",
            name_some(others),
        )
