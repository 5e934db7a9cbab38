"""Lock files: versions, file names and hashes, and never an index's or a mirror's address."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.files import file_hash, write_atomically
from ortbuild.inputs.fetcher import Fetcher, Pin, Pins
from ortbuild.progress import log
from ortbuild.recipe import Location, Recipe
from ortbuild.recipe.fields import format_version
from ortbuild.stages.bundle.requirements import requirements_identity
from ortbuild.store import Store, fingerprint

_HEADER = "# Written by `ortbuild lock`. Commit it; do not edit it.\n"


class Lock(yamlfile.Strict):
    format_version: Annotated[Literal[1], BeforeValidator(format_version)]
    recipe: str
    """A fingerprint of what the recipe asks for."""
    inputs: dict[str, tuple[Pin, ...]]


def requests_of(recipe: Recipe) -> str:
    """Covers only what decides the inputs. Stored in locks: add to it only for keys that are new."""
    runtime = recipe.runtime
    asked: dict[str, Any] = {
        "targets": sorted(
            "host" if target.is_host else f"{target.name} {target.platform_tags()[0]} {target.python}"
            for target in recipe.targets
        ),
        "python": sorted(recipe.python),
        "providers": sorted(recipe.providers),
        "pip": file_hash(runtime.local_wheel) if runtime.local_wheel else runtime.pip,
        "reference": recipe.verify.reference,
    }
    if source := runtime.source:
        dependencies = {name: _place(location) for name, location in source.dependencies.items()}
        asked["source"] = [source.version, _place(source), dependencies, source.args, sorted(source.defines)]
        if source.sdks == "fetched":
            asked["sdks"] = sorted([target.cuda or "", target.cudnn or ""] for target in recipe.targets)
    if bundle := recipe.bundle:
        python = _place(bundle.python) if isinstance(bundle.python, Location) else bundle.python
        asked["bundle"] = [python, bundle.engine, requirements_identity(bundle)]
        asked |= {"extra_index": True} if bundle.extra_index else {}
    if image := recipe.image:
        asked["image"] = [image.name.name if isinstance(image.name, Path) else image.name, image.base]
    return fingerprint(asked)


def _place(location: Location) -> list[str | None]:
    """Where an archive is fetched from does not matter, and a local path differs between machines."""
    return [location.git, location.ref, location.sha256]


def _read(path: Path) -> Lock:
    return yamlfile.validate(Lock, yamlfile.read(path), str(path), "Delete it and run `ortbuild lock` again.")


def fetcher_for(recipe: Recipe, store: Store, *, locked: bool, offline: bool) -> Fetcher:
    """A fetcher that follows the recipe's lock, if it has a current one."""
    path, pins = recipe.lock_path, None
    if not path.exists():
        problem = f"There is no lock {path}."
    elif (lock := _read(path)).recipe != requests_of(recipe):
        problem = f"The lock {path} is stale: the recipe asks for other inputs now."
        if not locked:
            log.warning("%s It is ignored; `ortbuild lock` renews it.", problem)
    else:
        pins = lock.inputs
    if locked and pins is None:
        raise BadInput(problem, f"Run `ortbuild lock {recipe.name}`, with the same --set.")
    return Fetcher(store, offline=offline, locked=pins or {}, lock_required=locked)


def write_lock(recipe: Recipe, pins: Mapping[str, Pins]) -> Path:
    path, requests = recipe.lock_path, requests_of(recipe)
    # Each kind of machine needs its own tools, and one lock serves them all.
    kept = lock.inputs if path.exists() and (lock := _read(path)).recipe == requests else {}
    merged = Lock(format_version=1, recipe=requests, inputs=dict(sorted({**kept, **pins}.items())))
    document = merged.model_dump(mode="json", exclude_none=True)
    write_atomically(path, _HEADER + yaml.safe_dump(document, sort_keys=False, width=200))
    return path
