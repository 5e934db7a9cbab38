"""Move a result into the output folder, whole or not at all."""

import os
import shutil
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import remove
from ortbuild.stages.report.manifest import MANIFEST
from ortbuild.store import Store, fingerprint


def check_replaceable(folder: Path) -> None:
    """Refuse an output folder that cannot or should not be replaced. Call this before the work starts."""
    has_files = folder.is_dir() and any(folder.iterdir())
    if has_files and not (folder / MANIFEST).exists():
        raise BadInput(f"{folder} holds files that ortbuild did not put there.", "Move them, or use another --out.")
    check_writable(folder)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written to nor created."""
    existing = _nearest_existing_path(folder)
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise BadInput(f"Cannot write to {folder}: {existing} is a file, or is read-only.", "Use another --out.")


def _nearest_existing_path(path: Path) -> Path:
    for candidate in (path, *path.absolute().parents):
        if candidate.exists():
            return candidate
    return path  # such as on a drive that is not there


def publish(store: Store, finished: Path, destination: Path) -> None:
    """Replace `destination` with the file or folder `finished`. If that fails, the old one stays."""
    # The lock belongs to the store, so builds that use different stores must not share these temporary names.
    hidden_name = f".{destination.name}.{fingerprint(store.root)}"
    incoming = destination.with_name(f"{hidden_name}.incoming")
    previous = destination.with_name(f"{hidden_name}.previous")

    with store.lock(f"publish-{fingerprint(destination.resolve())}"):
        destination.parent.mkdir(parents=True, exist_ok=True)
        remove(incoming)
        try:
            shutil.move(finished, incoming)  # this may be a slow copy to another disk; the other steps are renames
            if destination.exists():
                remove(previous)
                destination.rename(previous)
            incoming.rename(destination)
        except BaseException:
            if previous.exists() and not destination.exists():
                previous.rename(destination)
            remove(incoming)
            raise
        remove(previous)
