"""Moving results into the output folder, whole or not at all."""

import os
import shutil
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import remove
from ortbuild.stages.report.manifest import MANIFEST
from ortbuild.store import Store, fingerprint


def check_replaceable(folder: Path) -> None:
    """Refuse, before the work starts, a place that cannot or should not be replaced."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / MANIFEST).exists():
        raise BadInput(f"{folder} holds files that ortbuild did not put there.", "Move them, or use another --out.")
    check_writable(folder)


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise BadInput(f"Cannot write to {folder}: {nearest} is a file, or is read-only.", "Use another --out.")


def publish(store: Store, finished: Path, destination: Path) -> None:
    """Replace `destination` with the file or folder `finished`."""
    # The lock is the store's, so builds that use different ones must not share these.
    stem = f".{destination.name}.{fingerprint(store.root)}"
    incoming, previous = destination.with_name(f"{stem}.incoming"), destination.with_name(f"{stem}.previous")
    with store.lock(f"publish-{fingerprint(destination.resolve())}"):
        destination.parent.mkdir(parents=True, exist_ok=True)
        remove(incoming)
        try:
            shutil.move(finished, incoming)  # perhaps a slow copy to another disk; the rest is renames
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
