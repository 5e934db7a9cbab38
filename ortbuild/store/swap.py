"""Replace a file or a folder of the user's, so that a kill at any moment leaves the old one or the new one.

The new folder is first put beside the old one, under a hidden name. Two renames then swap them. Of the old folder,
only the files of a listing are deleted. The hidden names show how far a swap got, so any later process can finish it.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ortbuild.files import entries_of, files_under, move, name_some, read_json, remove
from ortbuild.progress import log
from ortbuild.store.folder_lock import lock_folder
from ortbuild.store.ownership import Listing, remove_listed, top_level_names

_TAG_LENGTH = 16


class _Swap:
    """The hidden paths of one swap. `place` is the destination's parent, or itself if it cannot be renamed."""

    def __init__(self, destination: Path, place: Path, tag: str) -> None:
        self.destination = destination
        self.is_in_place = place == destination

        name = f".{destination.name}.{tag}"
        self.incoming = place / f"{name}.incoming"  # the new output
        self.previous = place / f"{name}.previous"  # the old output
        self.outgoing = place / f"{name}.outgoing"  # in place, it collects the old entries, and then becomes `previous`
        self.listing = place / f"{name}.listing"  # what may be deleted of the old output
        self.kept = place / f"{name}.kept"  # the user's files from the old output that have no room in the new one


@contextmanager
def locked(destination: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep other processes from replacing `destination`, and first finish any swap that a killed one began."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as locks:
        locks.enter_context(lock_folder(destination.parent, wait=wait))
        if _is_mount_point(destination):  # other containers see it under another parent
            locks.enter_context(lock_folder(destination, wait=wait))

        for swap in _interrupted_swaps(destination):
            _settle(swap)
        yield


def recover_unless_locked(destination: Path) -> None:
    """Finish any swap that a killed process began. Raises BlockingIOError if a living one is at work there."""
    if destination.parent.is_dir():
        with locked(destination, wait=False):
            pass


def _interrupted_swaps(destination: Path) -> list[_Swap]:
    name = re.escape(destination.name)
    hidden_name = re.compile(rf"\.{name}\.(?P<tag>[0-9a-f]{{{_TAG_LENGTH}}})\.(incoming|outgoing|previous|listing)")

    swaps = {}
    for entry in entries_of(destination.parent) + entries_of(destination):
        match = hidden_name.fullmatch(entry.name)
        if match:
            swaps[entry.parent, match["tag"]] = _Swap(destination, entry.parent, match["tag"])
    return list(swaps.values())


def replace(destination: Path, finished: Path, written: Listing) -> None:
    """Move `finished` to `destination`, which must be `locked` and must not be a link.

    A file that is there is replaced. Of a folder, only the files that are still as in `written` are deleted.
    """
    place = destination if _cannot_be_renamed(destination) else destination.parent
    swap = _Swap(destination, place, uuid.uuid4().hex[:_TAG_LENGTH])
    try:
        move(finished, swap.incoming)  # this may be a slow copy to another disk; the other steps are renames
        if not destination.is_dir():
            swap.incoming.replace(destination)
            return

        swap.listing.write_text(json.dumps(written), encoding="ascii")
        if swap.is_in_place:
            _clear_the_way(swap, written)
        else:
            _swap_folders(swap)
    finally:
        _settle(swap)


def _cannot_be_renamed(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    # A shell that stands in the folder would be left in the old, deleted one.
    return _is_mount_point(folder) or not os.access(folder.parent, os.W_OK) or folder == Path.cwd()


def _is_mount_point(folder: Path) -> bool:
    """`Path.is_mount` misses a folder that is mounted from the same disk, as a container's volume often is."""
    import psutil  # an up-to-date build does not need it

    is_root = folder == folder.parent
    return not is_root and any(Path(mount.mountpoint) == folder for mount in psutil.disk_partitions(all=True))


def _swap_folders(swap: _Swap) -> None:
    if swap.incoming.is_dir():
        with suppress(OSError):  # some file systems have no modes
            shutil.copymode(swap.destination, swap.incoming)
    swap.destination.rename(swap.previous)
    swap.incoming.rename(swap.destination)


def _clear_the_way(swap: _Swap, written: Listing) -> None:
    """Move out the old output's entries, and any others whose names the new output needs."""
    names = top_level_names(written) | {entry.name for entry in swap.incoming.iterdir()}
    old_entries = [entry for entry in entries_of(swap.destination) if entry.name in names]

    swap.outgoing.mkdir()
    _move_into(swap.outgoing, old_entries)
    swap.outgoing.rename(swap.previous)


def _settle(swap: _Swap) -> None:
    """Bring a swap to its end from wherever it stopped: back to the old output, or on to the new one."""
    if swap.outgoing.exists():
        remove(swap.incoming)
        _move_into(swap.destination, entries_of(swap.outgoing))
        swap.outgoing.rename(swap.previous)
    elif swap.previous.exists() and swap.incoming.exists():
        if swap.is_in_place:
            _move_into(swap.destination, entries_of(swap.incoming))
        elif not os.path.lexists(swap.destination):
            swap.previous.rename(swap.destination)

    remove(swap.incoming)
    if swap.previous.exists():
        _retire_previous(swap)
    swap.listing.unlink(missing_ok=True)


def _retire_previous(swap: _Swap) -> None:
    """Delete our files of the old output. The user's go to the new output if they lay beside ours, or else aside."""
    written: Listing = read_json(swap.listing, {})
    if swap.previous.is_dir():
        remove_listed(swap.previous, written)

    if written and swap.destination.is_dir():
        our_names = top_level_names(written)
        added = [entry for entry in entries_of(swap.previous) if entry.name not in our_names]
        _move_into(swap.destination, added)

    with suppress(OSError):  # it is gone already, or not empty
        swap.previous.rmdir()
    if swap.previous.exists():
        swap.previous.rename(swap.kept)
        kept_files = files_under(swap.kept) if swap.kept.is_dir() else [swap.kept]
        log.warning(
            "%s held files that were changed or added since ortbuild wrote it. They are now here: %s",
            swap.destination,
            name_some(kept_files),
        )


def _move_into(folder: Path, entries: Iterable[Path]) -> None:
    """Move each entry into the folder, unless its name is taken there."""
    for entry in entries:
        if not os.path.lexists(folder / entry.name):
            entry.rename(folder / entry.name)
