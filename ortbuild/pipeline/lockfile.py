"""Read and write lock files. A lock holds versions, file names and hashes, and never an index's or mirror's address."""

from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import BeforeValidator

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.files import write_atomically
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.pipeline.locks.older_fingerprint import older_fingerprint
from ortbuild.pipeline.locks.older_pins import unmet_by_pins
from ortbuild.pipeline.locks.recipe_keys import key_fingerprints
from ortbuild.progress import log
from ortbuild.recipe import Recipe
from ortbuild.recipe.fields import format_version
from ortbuild.store import Store, fingerprint

_HEADER = "# Written by `ortbuild lock`. Commit it; do not edit it.\n"
_LINE_WIDTH = 200


class Lock(yamlfile.StrictModel):
    """The content of a lock file."""

    format_version: Annotated[Literal[1], BeforeValidator(format_version)]
    recipe: str
    """One fingerprint of the recipe at the time of locking."""
    recipe_keys: dict[str, str] | None = None
    """A fingerprint of each key that went into it. An older lock has none."""
    requests: dict[str, str] = {}
    """A fingerprint of the request that each set of wheels was resolved for. An older lock has none."""
    inputs: dict[str, tuple[Pin, ...]]
    """The pinned files of each input."""


def fetcher_for(recipe: Recipe, store: Store, *, locked: bool, offline: bool) -> Fetcher:
    """Return a fetcher that follows the recipe's lock, if it has a current one. With `locked`, it must have one."""
    lock = _current_lock(recipe, required=locked)
    if lock is None:
        return Fetcher(store, offline=offline)
    return Fetcher(store, offline=offline, locked=lock.inputs, locked_requests=lock.requests, lock_required=locked)


def _current_lock(recipe: Recipe, *, required: bool) -> Lock | None:
    path = recipe.lock_path
    fix = f"Run `ortbuild lock {recipe.name}`, with the same --set."
    if not path.exists():
        if required:
            raise BadInput(f"There is no lock {path}.", fix)
        return None

    lock = _read_lock(path)
    reason = _why_stale(lock, recipe)
    if reason is None:
        return lock

    problem = f"The lock {path} is stale: the recipe asks for other inputs now. {reason}"
    if required:
        raise BadInput(problem, fix)
    log.warning("%s It is ignored; `ortbuild lock` renews it.", problem)
    return None


def _why_stale(lock: Lock, recipe: Recipe) -> str | None:
    """Return what the recipe alone shows to be stale. The fetcher checks each entry again when it is asked for."""
    if lock.recipe_keys is None:
        return _why_older_lock_is_stale(lock, recipe)

    current = key_fingerprints(recipe)
    if lock.recipe == fingerprint(current):
        return None

    all_keys = sorted({*current, *lock.recipe_keys})
    changed = [f"`{key}`" for key in all_keys if current.get(key) != lock.recipe_keys.get(key)]
    return f"{', '.join(changed) or 'Its fingerprint'} changed."


def _why_older_lock_is_stale(lock: Lock, recipe: Recipe) -> str | None:
    if lock.recipe != older_fingerprint(recipe):
        return "Its fingerprint changed."
    unmet = unmet_by_pins(recipe, lock.inputs)
    if unmet:
        return f"Its pins do not meet {unmet}."
    return None


def write_lock(recipe: Recipe, fetcher: Fetcher) -> Path:
    """Write the recipe's lock with all that the fetcher has resolved, and return its path."""
    path = recipe.lock_path
    inputs = fetcher.used
    requests = {key: digest for key, digest in fetcher.requests.items() if key in inputs}

    # Each kind of machine needs its own tools, and one lock serves them all. So a current lock keeps its other pins.
    if path.exists():
        old_lock = _read_lock(path)
        if _why_stale(old_lock, recipe) is None:
            inputs = old_lock.inputs | inputs
            requests = old_lock.requests | requests

    recipe_keys = key_fingerprints(recipe)
    lock = Lock(
        format_version=1,
        recipe=fingerprint(recipe_keys),
        recipe_keys=recipe_keys,
        requests=dict(sorted(requests.items())),
        inputs=dict(sorted(inputs.items())),
    )
    document = lock.model_dump(mode="json", exclude_none=True)
    text = yaml.safe_dump(document, sort_keys=False, width=_LINE_WIDTH)
    write_atomically(path.resolve(), _HEADER + text)  # a lock that is a link stays one
    return path


def _read_lock(path: Path) -> Lock:
    document = yamlfile.read(path)
    return yamlfile.validate(Lock, document, str(path), fix="Delete it and run `ortbuild lock` again.")
