"""Which entries of a lock an edit of the recipe may have made wrong, and which belong to other machines."""

from collections.abc import Collection

from ortbuild.inputs import lock_keys
from ortbuild.inputs.pins import Pins
from ortbuild.pipeline.locks.lock import Lock
from ortbuild.platforms import PLATFORMS
from ortbuild.targets import host

_APP_KEYS = {"bundle.requirements", "bundle.replace"}
"""An edit of these leaves each machine in need of the same tools and emulators."""


def doubted_entries(lock: Lock) -> set[str]:
    """Return the keys of the entries that must be resolved again. The fetcher itself notices a changed request."""
    doubted = set()
    for label, pins in lock.inputs.items():
        has_request = label in lock.requests
        keys = _unrecorded_keys(label, pins, has_request=has_request)
        is_edited = any(key.startswith(keys) for key in lock.changed)
        if is_edited or (lock_keys.is_wheels(label) and not has_request):
            doubted.add(label)
    return doubted


def _unrecorded_keys(label: str, pins: Pins, *, has_request: bool) -> tuple[str, ...]:
    """Return the recipe's keys that have a say in an entry, although neither its key nor its request shows them."""
    if lock_keys.is_wheels(label):
        return ("target", "wheel.name", "bundle.extra_index")
    if lock_keys.is_conda(label):
        return ("target",)
    if label == lock_keys.BOARD_FILES:
        return ("target", "runtime.source.jetpack")
    if label.startswith(lock_keys.PUBLISHED_SDK):
        return ("runtime.sdk",)
    if any(pin.commit for pin in pins) and not has_request:
        return ("runtime.source.git", "runtime.source.dependencies", "bundle.python")
    return ()


def entries_of_others(lock: Lock, used: Collection[str]) -> list[str]:
    """One lock serves every kind of build machine. Return the keys that this one has not used, and that are to stay."""
    added = [label for label in used if label not in lock.inputs]
    unused = [label for label in lock.inputs if label not in used and not _is_superseded(label, added)]
    if set(lock.changed) <= _APP_KEYS:
        return unused

    doubted = doubted_entries(lock)
    return [label for label in unused if label not in doubted and _is_for_another_machine(label, used, lock.changed)]


def _is_superseded(label: str, added: Collection[str]) -> bool:
    """Return whether a new entry takes its place, as the reference for a new release does."""
    same_machine = [other for other in added if lock_keys.machine_of(other) == lock_keys.machine_of(label)]
    return lock_keys.is_wheels(label) and lock_keys.family_of(label) in map(lock_keys.family_of, same_machine)


def _is_for_another_machine(label: str, own_labels: Collection[str], changed: Collection[str]) -> bool:
    """Return whether an entry that this machine has not asked for is one that another kind of machine asks for."""
    if lock_keys.is_conda(label):
        subdirs = {subdir for platform in PLATFORMS.values() for subdir in platform.conda_subdirs.values()}
        return any(label.endswith(f"({subdir})") for subdir in subdirs - {host().platform.conda_subdir})

    machine = lock_keys.machine_of(label)
    if not machine.startswith("host ") or machine in map(lock_keys.machine_of, own_labels):
        return False
    # After an edit of `python`, this machine's own old entries look like those of a machine with another Python.
    return not machine.startswith(f"host {host().system},") or "python" not in changed
