"""Move a result to its place, whole or not at all, and without losing a file of the user's."""

import os
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import check_writable, entries_of, name_some
from ortbuild.output.written import is_output, seal, written_files
from ortbuild.progress import log
from ortbuild.results import REPORT_PAGE
from ortbuild.store import Store, swap
from ortbuild.store.ownership import Listing, foreign_files, is_disposable, list_contents
from ortbuild.store.record import Record

# Every ext4 disk has the first at its top, and the second is our lock on Windows.
_NOT_USER_FILES = ("lost+found", ".ortbuild.lock")


def check_replaceable(folder: Path) -> None:
    """Refuse an output folder that cannot or should not be replaced. Call this before the work starts."""
    real_folder = _real_place(folder)
    if real_folder.parent.is_dir():
        with swap.locked(real_folder):
            _earlier_output(folder)


def publish(store: Store, finished: Path, folder: Path) -> None:
    """Replace the output in `folder`, or where that link leads, with `finished`. If that fails, the old one stays."""
    seal(finished)
    new_names = {entry.name for entry in finished.iterdir()}

    real_folder = _real_place(folder)
    with store.replacing_output(real_folder):
        written = _earlier_output(folder)  # a compile may have taken hours since the first check
        swap.replace(real_folder, finished, written)
        others = [entry for entry in _entries_worth_keeping(folder) if entry.name not in new_names]

    if others:
        log.warning(
            "Kept what ortbuild did not write: %s. A signature among these was made for the earlier output.",
            name_some(others),
        )


def publish_repaired(store: Store, finished: Path, destination: Path) -> None:
    """Move the file or folder `finished` to `destination`, where it may replace only an earlier repair's result.

    A repaired copy has no report page to seal, so a hidden receipt beside it lists what was written.
    """
    real_path = _real_place(destination)
    receipt = Record(real_path.with_name(f".{real_path.name}.ortbuild.json"), list[Listing])
    new = list_contents(finished)

    with store.replacing_output(real_path):
        if not destination.is_file():
            check_writable(destination)

        old = list_contents(real_path)
        written = receipt.read() or []
        # A file that is the same in the new copy is not lost, whoever wrote it.
        lost = [destination / name for name in foreign_files(old, new, *written)]
        if lost:
            raise BadInput(
                f"Replacing {destination} would lose what ortbuild did not write, or what has been changed since: "
                f"{name_some(lost)}.",
                "Move that away, or use another --out.",
            )

        receipt.write([old, new])  # with both, it is true whether or not the swap gets to its end
        try:
            swap.replace(real_path, finished, old)
        finally:
            if not real_path.exists():
                receipt.file.unlink()


def _real_place(path: Path) -> Path:
    """Return where an output's path leads, and refuse it if its parent folder is missing and cannot be created."""
    real_path = Path(os.path.realpath(path))
    # The rest is checked under the lock, since the output itself is absent for a moment while it is replaced.
    if not real_path.parent.is_dir():
        check_writable(path)
    return real_path


def _earlier_output(folder: Path) -> Listing:
    """Return what ortbuild wrote in the folder, and refuse one that is neither empty nor sealed."""
    check_writable(folder)
    written = written_files(folder)
    entries = _entries_worth_keeping(folder)
    if written or not entries:
        return written

    if is_output(folder):
        raise BadInput(
            f"{folder} holds an output whose {REPORT_PAGE} does not list its files, so they cannot be told from yours.",
            "Take out any files of your own and delete the folder, or use another --out.",
        )
    raise BadInput(
        f"{folder} holds files that ortbuild did not put there: {name_some(entries)}.",
        "Move them, or use another --out.",
    )


def _entries_worth_keeping(folder: Path) -> list[Path]:
    return [entry for entry in entries_of(folder) if entry.name not in _NOT_USER_FILES and not is_disposable(entry)]
