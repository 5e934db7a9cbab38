"""Repacks Debian's Python packages as wheels, for 32-bit Arm, where the package index has no wheels."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.binary.archives.wheel import WheelTree, read_headers
from ortbuild.errors import BadInput
from ortbuild.inputs.apt.debian import debian_root
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.store import fingerprint
from ortbuild.targets import Target, python_tag
from ortbuild.targets.tables import compatibility_table

_SITE_PACKAGES = Path("usr/lib/python3/dist-packages")
# This matches PKG-INFO in an .egg-info folder, and METADATA in a .dist-info folder.
_METADATA_FILES = "*-info/[PM]*"


@dataclass(frozen=True)
class DebianWheels:
    wheels: list[StoredWheel]
    libraries: list[Path]
    """The folders of the native libraries that the wheels need."""


def debian_names() -> dict[str, tuple[str, str]]:
    """Return the Debian package and the top-level module for each requirement name that Debian can supply."""
    return compatibility_table().debian_python_packages


def fetch_debian_wheels(fetcher: Fetcher, release: str, target: Target, wanted: Sequence[Requirement]) -> DebianWheels:
    names = sorted({canonicalize_name(requirement.name) for requirement in wanted})
    packages = [debian_names()[name][0] for name in names]
    root = debian_root(fetcher, release, target.arch, packages, owners=True)

    def pack_wheels(folder: Path) -> None:
        for name in names:
            _pack_wheel(root, name, target, folder)

    root_key = root.parent.name
    folder = fetcher.store.tree(f"debian-wheels-{fingerprint(root_key, target.python)}", pack_wheels)

    wheels = [StoredWheel.of(file) for file in sorted(folder.glob("*.whl"))]
    versions = {wheel.project: wheel.version for wheel in wheels}
    for requirement in wanted:
        version = versions[canonicalize_name(requirement.name)]
        if not requirement.specifier.contains(version):
            raise BadInput(
                f"Debian {release} has {requirement.name} {version}, and the recipe asks for {requirement}.",
                "Allow that version, or name an index with 32-bit Arm wheels in `bundle.extra_index`.",
            )
    return DebianWheels(wheels, libraries=list(root.glob("usr/lib/arm-*")))


def _pack_wheel(root: Path, name: str, target: Target, destination: Path) -> None:
    """Write a wheel of the project `name`, which is installed in the Debian root, into `destination`."""
    package, module = debian_names()[name]
    site_packages = root / _SITE_PACKAGES
    installed = map(read_headers, site_packages.glob(_METADATA_FILES))
    version = next(headers["Version"] for headers in installed if canonicalize_name(headers["Name"] or "") == name)

    staging = destination / name
    shutil.copytree(site_packages / module, staging / module, ignore_dangling_symlinks=True)

    dist_info = staging / f"{name}-{version}.dist-info"
    licenses = dist_info / "licenses"
    licenses.mkdir(parents=True)
    shutil.copyfile(root / "usr/share/doc" / package / "copyright", licenses / "copyright")

    abi = python_tag(target.python)
    tag = f"{abi}-{abi}-linux_{target.arch}"
    (dist_info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (dist_info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")

    WheelTree(staging).pack(destination, compress=False)
    shutil.rmtree(staging)
