"""The Python on which ortbuild itself runs inside a container. It runs in any image with glibc 2.28."""

import importlib.metadata
from pathlib import Path

from packaging.requirements import Requirement

from ortbuild.binary.contents import share_tree
from ortbuild.binary.wheel import WheelTree
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.python import conda_python, executable
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.stages.bundle.interpreter import standard_library
from ortbuild.store import fingerprint
from ortbuild.targets import Target, host

_NOT_USED_INSIDE = {"cibuildwheel", "docker", "pip", "py-rattler", "typer"}


def fetch_own_python(fetcher: Fetcher, machine: Target) -> Path:
    """With the versions that are installed here. Like those, they are no part of a recipe's lock."""
    own, version, store = Fetcher(fetcher.store, offline=fetcher.offline), host().python, fetcher.store
    required = map(Requirement, importlib.metadata.requires("ortbuild") or ())
    linux = {"sys_platform": "linux", "extra": ""}
    names = {each.name for each in required if not each.marker or each.marker.evaluate(linux)} - _NOT_USED_INSIDE
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    wanted = [f"{name}=={installed[name]}" if name in installed else name for name in sorted(names)]
    wheels = fetch_wheels(own, lock_keys.OWN_REQUIREMENTS, wanted, machine, version, fresh_for=TOOLS_STAY_FRESH)
    prefix = conda_python(own, machine, version)[0]

    def fill(folder: Path) -> None:
        share_tree(prefix, folder)
        for tree in (WheelTree(wheel.unpacked(store)) for wheel in wheels):
            tree.install_into(standard_library(folder, machine, version) / "site-packages")
            for scripts in tree.root.glob("*.data/scripts"):  # uv and patchelf
                share_tree(scripts, folder / "bin")

    key = fingerprint(prefix.parent.name, [wheel.sha256 for wheel in wheels])
    return executable(store.tree(f"container-python-{key}", fill, volatile="*.pyc"), machine, version)
