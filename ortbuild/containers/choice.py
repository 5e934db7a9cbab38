"""Where a plan is built: on the host, or in its image. A build and its dry run both ask `choose_placement`."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.containers.own_python import fetch_own_python
from ortbuild.errors import MissingPrerequisiteError, OrtbuildError
from ortbuild.inputs.engine import Engine, connect
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.images import fetch_image
from ortbuild.planning.plan import ContainerSettings, Plan
from ortbuild.planning.prerequisites import missing_prerequisites
from ortbuild.progress import log
from ortbuild.providers import is_cpu_only
from ortbuild.runners.container import Container, container_cpus, container_memory
from ortbuild.stages.source.settings import Builder, ResourceLimits
from ortbuild.store import Store
from ortbuild.targets import host, load_target


class ImageForOtherMachineError(MissingPrerequisiteError):
    """The image has a device's SDK, and so runs only on the target's architecture."""


@dataclass(frozen=True)
class Placement:
    in_container: bool
    engine: Engine | None = None
    why_not_in_image: MissingPrerequisiteError | None = None


@dataclass(frozen=True)
class BuildContainer:
    container: Container
    builder: Builder
    python: Path
    """The interpreter on which ortbuild runs inside."""
    readable_paths: tuple[Path, ...]

    @property
    def uses_cibuildwheel(self) -> bool:
        return self.builder.manylinux_pythons


def choose_placement(plan: Plan) -> Placement:
    """Needs no network: images with a GPU's SDK are large, so a refusal must come before any pull."""
    if not plan.container:
        return Placement(in_container=False)
    try:
        _check_architecture(plan, plan.container)
        return Placement(in_container=True, engine=connect())
    except MissingPrerequisiteError as obstacle:
        return Placement(in_container=plan.container.is_required, why_not_in_image=obstacle)


def missing_for(plan: Plan, placement: Placement, store: Store) -> list[OrtbuildError]:
    """What keeps the plan from being built there. What an image lacks shows only inside it."""
    obstacle = placement.why_not_in_image
    if placement.in_container:
        return [obstacle] if obstacle else []
    missing = missing_prerequisites(plan, store)
    if missing and obstacle and not isinstance(obstacle, ImageForOtherMachineError):
        message = f"{obstacle.message} The host cannot take the container's place: {missing[0].message}"
        missing[0] = MissingPrerequisiteError(message, f"{obstacle.fix} Or: {missing[0].fix}")
    return missing


def builder_at(placement: Placement, image: str, *, manylinux_pythons: bool = False) -> Builder:
    if not placement.in_container:
        return Builder()
    engine = placement.engine
    machine = load_target(f"linux-{engine.arch if engine else host().arch}")
    limits = ResourceLimits(int(container_cpus(engine)), container_memory(engine)) if engine else None
    return Builder(machine, image, manylinux_pythons, limits)


def fetch_container(fetcher: Fetcher, plan: Plan, placement: Placement) -> BuildContainer | None:
    """None if the plan is built on the host."""
    if not (plan.container and placement.engine):
        _explain_fallback(plan, placement.why_not_in_image)
        return None
    image = fetch_image(fetcher, placement.engine, plan.container.image)
    container = Container(placement.engine, image, fetcher.store)
    builder = builder_at(placement, image.id, manylinux_pythons=_uses_cibuildwheel(plan, plan.container, container))
    return BuildContainer(container, builder, fetch_own_python(fetcher, builder.machine), plan.container.readable_paths)


def _explain_fallback(plan: Plan, obstacle: MissingPrerequisiteError | None) -> None:
    if isinstance(obstacle, ImageForOtherMachineError):
        log.info("%s It is cross-compiled on this machine instead.", obstacle.message)
    elif obstacle:
        text = "%s The host can meet %s, so the build goes on there, not in its image."
        log.warning(text, obstacle.message, plan.target.name)


def _check_architecture(plan: Plan, settings: ContainerSettings) -> None:
    needs_sdk = plan.compile and not is_cpu_only(plan.providers)
    has_cross_compilers = isinstance(settings.image.name, Path) and settings.image.name.name == "arm-cross"
    if needs_sdk and plan.target.arch != host().arch and not has_cross_compilers:
        raise ImageForOtherMachineError(
            f"The image of {plan.name} needs an {plan.target.arch} machine, and this is {host().arch}.",
            f"Build on an {plan.target.arch} machine, or cross-compile with `--set image=arm-cross`.",
        )


def _uses_cibuildwheel(plan: Plan, settings: ContainerSettings, container: Container) -> bool:
    conditions = {
        "a source build of wheels": plan.compile and plan.compile.makes_wheel,
        "a target of the engine's own architecture": plan.target.system == f"linux-{container.engine.arch}",
        "Python 3.9 or later": "3.8" not in plan.pythons,
        "a manylinux image": "AUDITWHEEL_PLAT" in container.image.variables,
    }
    unmet = [condition for condition, is_met in conditions.items() if not is_met]
    choice = settings.image.cibuildwheel
    if choice and unmet:
        raise plan.origins.error("image.cibuildwheel", f"cibuildwheel needs {unmet[0]}.", "Remove the key.")
    if choice is not None:
        return choice
    return len(plan.pythons) > 1 and not unmet and bool(process.find_tool("docker", "podman"))
