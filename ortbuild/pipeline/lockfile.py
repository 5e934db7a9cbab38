"""Read and write lock files. A lock holds versions, file names and hashes, and never an index's or mirror's address."""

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
from ortbuild.recipe import Bundle, Location, Recipe, Source
from ortbuild.recipe.fields import format_version
from ortbuild.recipe.image import Image
from ortbuild.recipe.runtime import Runtime
from ortbuild.stages.bundle.requirements import requirements_identity
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target

_HEADER = "# Written by `ortbuild lock`. Commit it; do not edit it.\n"
_LINE_WIDTH = 200


class Lock(yamlfile.StrictModel):
    """The content of a lock file."""

    format_version: Annotated[Literal[1], BeforeValidator(format_version)]
    recipe: str
    """The `recipe_fingerprint` at the time of locking. The lock is stale once that changes."""
    inputs: dict[str, tuple[Pin, ...]]
    """The pinned files of each input."""


def fetcher_for(recipe: Recipe, store: Store, *, locked: bool, offline: bool) -> Fetcher:
    """Return a fetcher that follows the recipe's lock, if it has a current one. With `locked`, it must have one."""
    pins = _current_pins(recipe, required=locked)
    return Fetcher(store, offline=offline, locked=pins, lock_required=locked)


def _current_pins(recipe: Recipe, *, required: bool) -> Mapping[str, Pins]:
    path = recipe.lock_path
    fix = f"Run `ortbuild lock {recipe.name}`, with the same --set."
    if not path.exists():
        if required:
            raise BadInput(f"There is no lock {path}.", fix)
        return {}

    lock = _read_lock(path)
    if lock.recipe == recipe_fingerprint(recipe):
        return lock.inputs

    problem = f"The lock {path} is stale: the recipe asks for other inputs now."
    if required:
        raise BadInput(problem, fix)
    log.warning("%s It is ignored; `ortbuild lock` renews it.", problem)
    return {}


def write_lock(recipe: Recipe, pins: Mapping[str, Pins]) -> Path:
    """Write the recipe's lock, and return its path."""
    path = recipe.lock_path
    current_fingerprint = recipe_fingerprint(recipe)

    # Each kind of machine needs its own tools, and one lock serves them all. So a current lock keeps its other pins.
    all_pins: dict[str, Pins] = {}
    if path.exists():
        old_lock = _read_lock(path)
        if old_lock.recipe == current_fingerprint:
            all_pins.update(old_lock.inputs)
    all_pins.update(pins)

    sorted_pins = dict(sorted(all_pins.items()))
    lock = Lock(format_version=1, recipe=current_fingerprint, inputs=sorted_pins)
    document = lock.model_dump(mode="json", exclude_none=True)
    text = yaml.safe_dump(document, sort_keys=False, width=_LINE_WIDTH)
    write_atomically(path, _HEADER + text)
    return path


def _read_lock(path: Path) -> Lock:
    document = yamlfile.read(path)
    return yamlfile.validate(Lock, document, str(path), fix="Delete it and run `ortbuild lock` again.")


def recipe_fingerprint(recipe: Recipe) -> str:
    """Return a fingerprint of the parts of a recipe that decide its inputs.

    Locks store it, so it must never change for an existing recipe. Add to it only when a new key is used.
    """
    requested: dict[str, Any] = {
        "targets": sorted(_target_identity(target) for target in recipe.targets),
        "python": sorted(recipe.python),
        "providers": sorted(recipe.providers),
        "pip": _wheel_identity(recipe.runtime),
        "reference": recipe.verify.reference,
    }

    source = recipe.runtime.source
    if source:
        requested["source"] = _source_identity(source)
        if source.sdks == "fetched":
            requested["sdks"] = sorted(_sdk_versions(target) for target in recipe.targets)

    if recipe.bundle:
        requested["bundle"] = _bundle_identity(recipe.bundle)
        if recipe.bundle.extra_index:
            requested["extra_index"] = True

    if recipe.image:
        requested["image"] = _image_identity(recipe.image)
    return fingerprint(requested)


def _target_identity(target: Target) -> str:
    if target.is_host:
        return "host"
    platform_tag = target.platform_tags()[0]
    return f"{target.name} {platform_tag} {target.python}"


def _sdk_versions(target: Target) -> list[str]:
    return [target.cuda or "", target.cudnn or ""]


def _wheel_identity(runtime: Runtime) -> str | None:
    if runtime.local_wheel:
        return file_hash(runtime.local_wheel)
    return runtime.pip


def _source_identity(source: Source) -> list[object]:
    dependencies = {name: _location_identity(location) for name, location in source.dependencies.items()}
    define_names = sorted(source.defines)
    return [source.version, _location_identity(source), dependencies, source.args, define_names]


def _bundle_identity(bundle: Bundle) -> list[object]:
    python: object = bundle.python
    if isinstance(python, Location):
        python = _location_identity(python)
    return [python, bundle.engine, requirements_identity(bundle)]


def _image_identity(image: Image) -> list[str | None]:
    if isinstance(image.name, Path):
        dockerfile_folder = image.name
        return [dockerfile_folder.name, image.base]
    return [image.name, image.base]


def _location_identity(location: Location) -> list[str | None]:
    """Leave out an archive's address, which does not matter, and a local path, which differs between machines."""
    return [location.git, location.ref, location.sha256]
