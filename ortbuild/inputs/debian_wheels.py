"""Debian's Python packages as wheels, for 32-bit Arm, which the package index has none for."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.binary.wheel import WheelTree, read_headers
from ortbuild.errors import BadInput
from ortbuild.inputs.debian import debian_root
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.store import fingerprint
from ortbuild.targets import Target
from ortbuild.targets.tables import compatibility_table

_SITE = Path("usr/lib/python3/dist-packages")


@dataclass(frozen=True)
class DebianWheels:
    wheels: list[StoredWheel]
    libraries: list[Path]
    """The folders of the native libraries that they need."""


def debian_names() -> dict[str, tuple[str, str]]:
    """For a requirement's name: its Debian package, and its top module."""
    return compatibility_table().debian_python_packages.names


def fetch_debian_wheels(fetcher: Fetcher, release: str, target: Target, wanted: Sequence[Requirement]) -> DebianWheels:
    names = sorted({canonicalize_name(each.name) for each in wanted})
    root = debian_root(fetcher, release, target.arch, [debian_names()[name][0] for name in names], owners=True)

    def fill(folder: Path) -> None:
        for name in names:
            _pack(root, name, target, folder)

    folder = fetcher.store.tree(f"debian-wheels-{fingerprint(root.parent.name, target.python)}", fill)
    wheels = {file.name.partition("-")[0]: StoredWheel.of(file) for file in sorted(folder.glob("*.whl"))}
    for requirement in wanted:
        version = wheels[canonicalize_name(requirement.name)].name.split("-")[1]
        if not requirement.specifier.contains(version):
            raise BadInput(
                f"Debian {release} has {requirement.name} {version}, and the recipe asks for {requirement}.",
                "Allow that version, or name an index with 32-bit Arm wheels in `bundle.extra_index`.",
            )
    return DebianWheels(list(wheels.values()), [*root.glob("usr/lib/arm-*")])


def _pack(root: Path, name: str, target: Target, folder: Path) -> None:
    site, staged = root / _SITE, folder / name
    about = next(
        file for file in site.glob("*-info/[PM]*") if canonicalize_name(read_headers(file)["Name"] or "") == name
    )
    version, abi = read_headers(about)["Version"], "cp" + target.python.replace(".", "")
    (package, module), info = debian_names()[name], staged / f"{name}-{version}.dist-info"
    shutil.copytree(site / module, staged / module, ignore_dangling_symlinks=True)
    (info / "licenses").mkdir(parents=True)
    shutil.copyfile(root / "usr/share/doc" / package / "copyright", info / "licenses" / "copyright")
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {abi}-{abi}-linux_{target.arch}\n")
    WheelTree(staged).pack(folder, compress=False)
    shutil.rmtree(staged)
