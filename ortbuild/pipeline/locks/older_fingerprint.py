"""The one fingerprint of its recipe that an older lock has. Stored locks depend on every detail: change nothing."""

import re
from pathlib import Path
from typing import Any

from ortbuild import yamlfile
from ortbuild.files import file_hash, read_limited
from ortbuild.recipe import Bundle, Location, Recipe, Source
from ortbuild.recipe.loader import merge_all, read_layers
from ortbuild.recipe.written_for import dependencies_of
from ortbuild.store import fingerprint
from ortbuild.targets import Target

_INCLUDED_FILE = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", re.MULTILINE)


def older_fingerprint(recipe: Recipe) -> str:
    wheel = recipe.runtime.local_wheel
    requested: dict[str, Any] = {
        "targets": sorted(_target_identity(target) for target in recipe.targets),
        "python": sorted(recipe.python),
        "providers": sorted(recipe.providers),
        "pip": file_hash(wheel) if wheel else recipe.runtime.pip,
        "reference": recipe.verify.reference,
    }

    source = recipe.runtime.source
    if source:
        requested["source"] = _source_identity(source, recipe)
        if source.sdks == "fetched":
            requested["sdks"] = sorted([target.cuda or "", target.cudnn or ""] for target in recipe.targets)

    bundle = recipe.bundle
    if bundle:
        python = _location_identity(bundle.python) if isinstance(bundle.python, Location) else bundle.python
        requested["bundle"] = [python, bundle.engine, _requirements_identity(bundle)]
        if bundle.extra_index:
            requested["extra_index"] = True

    if recipe.image:
        name = recipe.image.name
        requested["image"] = [name.name if isinstance(name, Path) else name, recipe.image.base]
    return fingerprint(requested)


def _target_identity(target: Target) -> str:
    if target.is_host:
        return "host"
    platform_tag = target.platform.wheel_platforms()[0]
    return f"{target.name} {platform_tag} {target.python}"


def _source_identity(source: Source, recipe: Recipe) -> list[object]:
    # When these locks were written, every override followed a recipe to another release.
    as_written = dependencies_of(merge_all(read_layers(recipe.file, recipe.settings)))
    locations = dict(source.dependencies)
    for name, location in as_written.items():
        if name not in locations and isinstance(location, dict):
            locations[str(name)] = yamlfile.validate(Location, location, name, fix="Correct it.")
    dependencies = {name: _location_identity(location) for name, location in locations.items()}
    return [source.version, _location_identity(source), dependencies, source.args, sorted(source.defines)]


def _location_identity(location: Location) -> list[str | None]:
    """Leave out an archive's address, which does not matter, and a local path, which differs between machines."""
    return [location.git, location.ref, location.sha256]


def _requirements_identity(bundle: Bundle) -> list[str]:
    identity = []
    digests: dict[Path, str] = {}
    for requirement in bundle.requirements:
        if isinstance(requirement, str):
            identity.append(requirement)
        elif requirement.suffix == ".whl":
            identity.append(file_hash(requirement))
        else:
            _add_digests(requirement, digests)
    return sorted([*identity, *digests.values()])


def _add_digests(file: Path, digests: dict[Path, str]) -> None:
    """The fingerprint covers only the ASCII in a file, and so misses an included file whose name has more."""
    if file in digests or not file.is_file():
        return
    text = read_limited(file).decode("ascii", errors="ignore").replace("\0", "")
    digests[file] = fingerprint(text.split())
    for name in _INCLUDED_FILE.findall(text):
        _add_digests((file.parent / name).resolve(), digests)
