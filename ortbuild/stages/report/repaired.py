"""Move a repaired copy to its place. It replaces an earlier repair's result, and nothing else.

A repaired copy has no manifest, so a hidden receipt beside it lists what was written.
"""

import json
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import name_some, read_json, write_atomically
from ortbuild.stages.report.publish import check_writable, real_place
from ortbuild.store import Store, fingerprint, swap
from ortbuild.store.listing import Listing, list_contents, unlisted_files

_SECONDS_TO_PUBLISH = 60


def publish_repaired(store: Store, finished: Path, destination: Path) -> None:
    """Move the file or folder `finished` to `destination`, or to where that link leads."""
    real_path = real_place(destination)
    receipt = real_path.with_name(f".{real_path.name}.ortbuild.json")
    new = list_contents(finished)

    with store.replacing_output(real_path):
        if not destination.is_file():
            check_writable(destination)

        old = list_contents(real_path)
        # A file that is the same in the new copy is not lost, whoever wrote it.
        lost = unlisted_files(old, new, *_earlier_results(store, real_path, receipt, old, new))
        if lost:
            paths = [destination / name for name in lost]
            raise BadInput(
                f"Replacing {destination} would lose what ortbuild did not write, or what has been changed since: "
                f"{name_some(paths)}.",
                "Move that away, or use another --out.",
            )

        # It lists both, so it is true whether or not the swap gets to its end.
        write_atomically(receipt, json.dumps([old, new]))
        try:
            swap.replace(real_path, finished, old)
        finally:
            if not real_path.exists():
                receipt.unlink()


def _earlier_results(store: Store, path: Path, receipt: Path, old: Listing, new: Listing) -> list[Listing]:
    if receipt.exists():
        listings: list[Listing] = read_json(receipt, [])
        return listings
    if old and _was_written_without_receipt(store, path):
        return [{name: content for name, content in old.items() if name in new}]
    return []


def _was_written_without_receipt(store: Store, path: Path) -> bool:
    """Version 0.1 wrote no receipt. It left a lock file in the cache, dated when it moved its result to this path."""
    lock_file = store.area("locks") / f"publish-{fingerprint(path)}.lock"
    if not lock_file.exists():
        return False

    published_at = lock_file.stat().st_mtime
    arrived_then = path.stat().st_ctime <= published_at + _SECONDS_TO_PUBLISH
    return arrived_then and all(part.lstat().st_mtime <= published_at for part in (path, *path.rglob("*")))
