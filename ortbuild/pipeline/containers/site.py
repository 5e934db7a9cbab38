"""Where a plan is built: on the host, or in its image."""

import importlib.metadata
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from ortbuild import process
from ortbuild.binary.contents import share_tree
from ortbuild.binary.wheel import WheelTree
from ortbuild.bundle.interpreter import standard_library
from ortbuild.errors import BadInput, MachineLacks, OrtbuildError
from ortbuild.inputs.engine import Engine, connect
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.images import fetch_image
from ortbuild.inputs.python import conda_python, executable
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.pipeline.lacks import host_lacks
from ortbuild.plan import Plan
from ortbuild.progress import log
from ortbuild.runners.container import Container
from ortbuild.source.gather import Builder
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target, host, load_target

_NOT_USED_INSIDE = {"cibuildwheel", "docker", "pip", "py-rattler", "typer"}


@dataclass(frozen=True)
class Site:
    container: Container
    builder: Builder
    python: Path
    """An interpreter that has ortbuild's requirements, and runs in any image with glibc 2.28."""

    @property
    def uses_cibuildwheel(self) -> bool:
        return self.builder.manylinux_pythons


@dataclass(frozen=True)
class Placement:
    """Where a plan will be built, as the build and its dry run both decide it."""

    engine: Engine | None
    """None is the host."""
    lacks: list[OrtbuildError]
    """What keeps it from being built there."""
    why_not_in_image: MachineLacks | None = None


def place(plan: Plan, store: Store) -> Placement:
    """Needs no network, since images with a GPU's SDK are large and a refusal must come before any pull."""
    if plan.runner == "host" or not plan.recipe.image:
        return Placement(None, host_lacks(plan, store))
    try:
        _check_architecture(plan, host().arch)
        return Placement(connect(), [])
    except MachineLacks as obstacle:
        return Placement(None, [obstacle] if plan.runner == "docker" else host_lacks(plan, store), obstacle)


def choose_site(fetcher: Fetcher, plan: Plan) -> Site | None:
    """None is the host."""
    image = plan.recipe.image
    if plan.runner == "host" or not image:
        return None
    placement = place(plan, fetcher.store)
    engine = placement.engine
    if engine is None:
        _fall_back_to_host(plan, placement)
        return None
    container = Container(engine, fetch_image(fetcher, engine, image), fetcher.store)
    machine = load_target(f"linux-{engine.arch}")
    builder = Builder(machine, container.image.id, manylinux_pythons=_uses_cibuildwheel(plan, container))
    return Site(container, builder, _own_python(fetcher, machine))


def _fall_back_to_host(plan: Plan, placement: Placement) -> None:
    obstacle = placement.why_not_in_image
    if obstacle is None:
        return
    if isinstance(obstacle, _ImageForOtherMachine) and not placement.lacks:
        log.info("%s It is cross-compiled on this machine instead.", obstacle.message)
    elif not placement.lacks:
        log.warning(
            "%s The host can meet %s, so the build goes on there, not in its image.", obstacle.message, plan.target.name
        )
    elif plan.runner == "docker" or isinstance(obstacle, _ImageForOtherMachine):
        raise placement.lacks[0]
    else:
        lack = placement.lacks[0]
        message = f"{obstacle.message} The host cannot take the container's place: {lack.message}"
        raise MachineLacks(message, f"{obstacle.fix} Or: {lack.fix}")


class _ImageForOtherMachine(MachineLacks):
    """The image has a device's SDK, and so runs only on the target's architecture."""


def _check_architecture(plan: Plan, arch: str) -> None:
    image = plan.recipe.image
    needs_sdk = plan.recipe.runtime.source and set(plan.providers) - {"cpu"}
    has_cross_compilers = image and isinstance(image.name, Path) and image.name.name == "arm-cross"
    if needs_sdk and plan.target.arch != arch and not has_cross_compilers:
        raise _ImageForOtherMachine(
            f"The image of {plan.recipe.name} needs an {plan.target.arch} machine, and this is {arch}.",
            f"Build on an {plan.target.arch} machine, or cross-compile with `--set image=arm-cross`.",
        )


def _uses_cibuildwheel(plan: Plan, container: Container) -> bool:
    image = plan.recipe.image
    needs = {
        "a source build of wheels": plan.recipe.runtime.source and plan.makes_wheel,
        "a target of the engine's own architecture": plan.target.system == f"linux-{container.engine.arch}",
        "Python 3.9 or later": "3.8" not in plan.pythons,
        "a manylinux image": "AUDITWHEEL_PLAT" in container.image.variables,
    }
    unmet = [need for need, met in needs.items() if not met]
    if image and image.cibuildwheel is not None:
        if image.cibuildwheel and unmet:
            raise BadInput(
                f"{plan.recipe.where('image', 'cibuildwheel')}: cibuildwheel needs {unmet[0]}.", "Remove the key."
            )
        return image.cibuildwheel
    return len(plan.pythons) > 1 and not unmet and bool(process.find_tool("docker", "podman"))


def _own_python(fetcher: Fetcher, machine: Target) -> Path:
    """With the versions that are installed here. Like those, they are no part of a recipe's lock."""
    own, version, store = Fetcher(fetcher.store, offline=fetcher.offline), host().python, fetcher.store
    required = map(Requirement, importlib.metadata.requires("ortbuild") or ())
    linux = {"sys_platform": "linux", "extra": ""}
    names = {each.name for each in required if not each.marker or each.marker.evaluate(linux)} - _NOT_USED_INSIDE
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    wanted = [f"{name}=={installed[name]}" if name in installed else name for name in sorted(names)]
    wheels = fetch_wheels(own, "ortbuild's requirements", wanted, machine, version, fresh_for=TOOLS_STAY_FRESH)
    prefix = conda_python(own, machine, version)[0]

    def fill(folder: Path) -> None:
        share_tree(prefix, folder)
        for tree in (WheelTree(wheel.unpacked(store)) for wheel in wheels):
            tree.install_into(standard_library(folder, machine, version) / "site-packages")
            for scripts in tree.root.glob("*.data/scripts"):  # uv and patchelf
                share_tree(scripts, folder / "bin")

    key = fingerprint(prefix.parent.name, [wheel.sha256 for wheel in wheels])
    return executable(store.tree(f"container-python-{key}", fill, volatile="*.pyc"), machine, version)
