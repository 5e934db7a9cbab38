"""Read and write lock files. A lock holds versions, file names and hashes, and never an index's or mirror's address."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import yaml
from packaging.utils import canonicalize_name

from ortbuild import yamlfile
from ortbuild.errors import BadInput, check_format
from ortbuild.files import write_atomically
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.pins import EarlierPins
from ortbuild.pipeline.locks.edits import doubted_entries, entries_of_others
from ortbuild.pipeline.locks.lock import FORMAT_VERSION, HOW_TO_REPAIR, Lock, LockFile
from ortbuild.pipeline.locks.migration import open_format_1
from ortbuild.pipeline.locks.recipe_keys import key_fingerprints
from ortbuild.progress import log
from ortbuild.recipe import Recipe
from ortbuild.store import Store, fingerprint

_HEADER = "# Written by `ortbuild lock`. Commit it; do not edit it.\n"
_LINE_WIDTH = 200


def fetcher_for(recipe: Recipe, store: Store, *, locked: bool, offline: bool) -> Fetcher:
    """Return a fetcher that follows the recipe's lock as far as it can. With `locked`, the lock must be current."""
    path = recipe.lock_path
    fix = f"Run `ortbuild lock {recipe.name}`, with the same --set."
    lock = _lock_of(recipe)
    if lock is None:
        if locked:
            raise BadInput(f"There is no lock {path}.", fix)
        return Fetcher(store, offline=offline)

    fetcher = Fetcher(store, offline, locked_requests=lock.requests, earlier=_earlier_pins(lock))
    if lock.why_stale is None:
        return replace(fetcher, locked=lock.inputs, lock_required=locked)

    problem = f"The lock {path} is stale: the recipe asks for other inputs now. {lock.why_stale}"
    if locked:
        raise BadInput(problem, fix)
    log.warning("%s Its pins are kept where they still fit; `ortbuild lock` renews it.", problem)
    return fetcher


def fetcher_to_renew(recipe: Recipe, store: Store, *, upgrade: bool, packages: Collection[str]) -> Fetcher:
    """Return a fetcher for `lock`. It moves every pin with `upgrade`, and else those of `packages`."""
    lock = _lock_of(recipe)
    if lock is None:
        return Fetcher(store, refresh=True)
    upgrades = {canonicalize_name(name) for name in packages}
    earlier = replace(_earlier_pins(lock), upgrades=upgrades, upgrades_all=upgrade)
    return Fetcher(store, refresh=True, locked_requests=lock.requests, earlier=earlier)


def check_upgrades(recipes: Iterable[Recipe], packages: Collection[str]) -> None:
    """Refuse a name that none of the recipes' locks has."""
    locks = [lock for recipe in recipes if (lock := _lock_of(recipe))]
    pinned = {pin.package for lock in locks for pins in lock.inputs.values() for pin in pins}
    for name in packages:
        if locks and canonicalize_name(name) not in pinned:
            raise BadInput(f"--upgrade-package: no `{name}` is locked.", yamlfile.suggestion(name, sorted(pinned)))


def _earlier_pins(lock: Lock) -> EarlierPins:
    return EarlierPins(lock.inputs, doubted_entries(lock))


def write_lock(recipe: Recipe, fetcher: Fetcher) -> Path:
    """Write the recipe's lock with all that the fetcher has resolved, and return its path."""
    path = recipe.lock_path
    inputs = fetcher.used
    requests = {key: digest for key, digest in fetcher.requests.items() if key in inputs}

    old_lock = _lock_of(recipe)
    if old_lock:
        others = entries_of_others(old_lock, inputs.keys())
        inputs = inputs | {key: old_lock.inputs[key] for key in others}
        requests |= {key: digest for key, digest in old_lock.requests.items() if key in others}

    recipe_keys = key_fingerprints(recipe)
    lock = LockFile(
        format_version=FORMAT_VERSION,
        recipe=fingerprint(recipe_keys),
        recipe_keys=recipe_keys,
        requests=dict(sorted(requests.items())),
        inputs=dict(sorted(inputs.items())),
    )
    document = lock.model_dump(mode="json", exclude_none=True)
    text = yaml.safe_dump(document, sort_keys=False, width=_LINE_WIDTH)
    write_atomically(path.resolve(), _HEADER + text)  # a lock that is a link stays one
    return path


def _lock_of(recipe: Recipe) -> Lock | None:
    path = recipe.lock_path
    if not path.exists():
        return None

    document = yamlfile.read(path)
    check_format(path, document.get("format_version"), newest=FORMAT_VERSION)
    if document.get("format_version") == "1":
        return open_format_1(document, recipe)
    return yamlfile.validate(LockFile, document, str(path), HOW_TO_REPAIR).compared_with(recipe)
