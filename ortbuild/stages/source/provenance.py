"""Where the source and its dependencies come from, for the SBOM."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from ortbuild.binary.archive import sole_folder
from ortbuild.binary.packages import NOTICE, Package
from ortbuild.files import file_hash
from ortbuild.inputs.locations import Tree
from ortbuild.inputs.provenance import Input, Origin
from ortbuild.recipe import Location
from ortbuild.redaction import redact
from ortbuild.stages.source.dependencies import Archive
from ortbuild.stages.source.inputs import SourceInputs, location_of
from ortbuild.targets.tables import compatibility_table


def describe_source(runtime: SourceInputs) -> Origin:
    source = runtime.settings.source
    package = Package("onnxruntime", runtime.version, "MIT", f"pkg:github/microsoft/onnxruntime@v{runtime.version}")
    patches = {patch.name: file_hash(patch) for patch in source.patches}
    overrides = {name.lower(): location for name, location in source.dependencies.items()}
    dependencies = [
        _upstream(name, found) if isinstance(found, Archive) else _overridden(name, overrides[name.lower()], found)
        for name, found in runtime.dependencies.items()
        if not name.startswith("protoc_")  # a tool
    ]
    return Origin(replace(_located(package, location_of(source), runtime.tree), patches=patches), dependencies)


def _upstream(name: str, archive: Archive) -> Input:
    package = _dependency(name, archive.entry.url, sole_folder(archive.folder))
    return Input(package, redact(archive.entry.url), archive.path.name)


def _overridden(name: str, location: Location, tree: Tree) -> Input:
    return _located(_dependency(name, location.ref or _address(location), tree.folder), location, tree)


def _dependency(name: str, address: str, folder: Path) -> Package:
    """deps.txt has no versions, so one is given only where the archive's name or the tag tells it."""
    told = re.search(r"(?:^|[_=-])v?(\d+(?:\.\d+)+|\d{4}-?\d\d-?\d\d)", Path(urlsplit(address).path).name)
    notices = sorted(file for file in folder.iterdir() if NOTICE.match(file.name) and file.is_file())
    licence = compatibility_table().dependency_licences.names.get(name)
    return Package(name, told[1] if told else None, licence, None, tuple(notices))


def _located(package: Package, location: Location, tree: Tree) -> Input:
    identity = tree.identity and tree.identity.partition("/")[0]
    sha256, commit = (None, identity) if location.git else (identity, None)
    return Input(package, _address(location), sha256, commit)


def _address(location: Location) -> str:
    """Of what lies on this machine, only the name."""
    written = str(getattr(location, location.kind or "git"))
    is_local = location.path or written.startswith(("file:", "/", ".")) or Path(written).is_absolute()
    return Path(written).name if is_local else redact(written)
