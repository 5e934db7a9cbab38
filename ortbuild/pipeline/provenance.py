"""Where the parts of a build come from, for its SBOM."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from ortbuild.binary.archive import sole_folder
from ortbuild.binary.contents import Contents
from ortbuild.binary.packages import NOTICE, Package, conda_packages, of_dist_info
from ortbuild.binary.wheel import WheelTree
from ortbuild.bundle.gather import BundleInputs
from ortbuild.files import file_hash
from ortbuild.inputs.locations import Tree
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.models.info import ModelInfo
from ortbuild.recipe import Location
from ortbuild.redaction import redact
from ortbuild.report.makeup import Input, Origin
from ortbuild.source.dependencies import Archive
from ortbuild.source.gather import SourceInputs, location_of
from ortbuild.store import Store
from ortbuild.targets.compatibility import table


def origin_of(store: Store, runtime: StoredWheel | SourceInputs) -> Origin:
    if isinstance(runtime, StoredWheel):
        return Origin(_wheel(store, runtime), ())
    source = runtime.settings
    package = Package("onnxruntime", runtime.version, "MIT", f"pkg:github/microsoft/onnxruntime@v{runtime.version}")
    patches = {patch.name: file_hash(patch) for patch in source.patches}
    overrides = {name.lower(): location for name, location in source.dependencies.items()}
    dependencies = [
        _upstream(name, found) if isinstance(found, Archive) else _overridden(name, overrides[name.lower()], found)
        for name, found in runtime.dependencies.items()
        if not name.startswith("protoc_")  # a tool
    ]
    return Origin(replace(_located(package, location_of(source), runtime.tree), patches=patches), dependencies)


def bundled_packages(
    store: Store, inputs: BundleInputs, contents: Contents, models: Sequence[ModelInfo]
) -> list[Input]:
    found = [_wheel(store, wheel) for wheel in inputs.packages]
    # Of PyInstaller's packages, only its launcher is in the result.
    found += [_wheel(store, wheel) for wheel in inputs.freezer if wheel.name.startswith("pyinstaller-")]
    if inputs.prefix:
        found += map(Input, conda_packages(inputs.prefix, {binary.path.name for binary in contents.all_binaries}))
    return found + [Input(Package(m.path.name, None, None, None), sha256=file_hash(m.path)) for m in models]


def _wheel(store: Store, wheel: StoredWheel) -> Input:
    return Input(of_dist_info(WheelTree(wheel.unpacked(store)).dist_info), wheel.name, wheel.sha256)


def _upstream(name: str, archive: Archive) -> Input:
    package = _dependency(name, archive.entry.url, sole_folder(archive.folder))
    return Input(package, redact(archive.entry.url), archive.path.name)


def _overridden(name: str, location: Location, tree: Tree) -> Input:
    return _located(_dependency(name, location.ref or _address(location), tree.folder), location, tree)


def _dependency(name: str, address: str, folder: Path) -> Package:
    """deps.txt has no versions, so one is given only where the archive's name or the tag tells it."""
    told = re.search(r"(?:^|[_=-])v?(\d+(?:\.\d+)+|\d{4}-?\d\d-?\d\d)", Path(urlsplit(address).path).name)
    notices = sorted(file for file in folder.iterdir() if NOTICE.match(file.name) and file.is_file())
    licence = table()["dependency_licences"]["names"].get(name)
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
