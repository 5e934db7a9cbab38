"""Fits a shipped builder to a plan: the image that it starts from, its compiler, and its other build arguments."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ortbuild.artifacts.plan import Plan
from ortbuild.compiler.toolchains.cross import debian_release
from ortbuild.containers.base_table import Base, System, base_table
from ortbuild.containers.cuda_bases import cuda_base, has_usual_cuda, jetpack_arguments, tensorrt_for
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs import lock_keys
from ortbuild.inputs.images.fetch import base_of
from ortbuild.progress import log
from ortbuild.providers import is_cpu_only
from ortbuild.recipe.image import BUILDERS, Image
from ortbuild.targets import Target, numbers, series
from ortbuild.targets.compatibility import openvino_for

_NAME_A_BASE = "Set `image.base` to an image that has it."


class NoFittingBaseError(MissingPrerequisiteError):
    """None of the bases that ortbuild knows for a builder can compile the plan."""


class _ChosenBase(NamedTuple):
    base: str
    gcc: int | None = None
    """The GCC to install, if the base's default one is too old."""


def fitted_image(image: Image, plan: Plan, locked_keys: Collection[str]) -> Image:
    """Return the recipe's image, with the base and the arguments that the plan needs. The recipe's own win."""
    builder = _shipped_builder(image)
    if not builder:
        return image

    choice = None
    if not image.base:
        with suppress(NoFittingBaseError):  # `check_has_base` reports it, where it matters
            choice = _choose(builder, plan)
    if choice and _lock_keeps_default(image, plan, choice, locked_keys):
        log.warning("The lock pins %s, so that is used. `ortbuild lock` moves it to %s.", base_of(image), choice.base)
        choice = None

    arguments = _sdk_arguments(builder, plan)
    if choice and choice.gcc:
        arguments["GCC"] = str(choice.gcc)
    base = choice.base if choice else image.base
    return image.model_copy(update={"base": base, "args": arguments | image.args})


def check_has_base(image: Image, plan: Plan) -> None:
    """Raise `NoFittingBaseError` if the plan compiles with a builder's SDK, and no base has one that fits."""
    builder = _shipped_builder(image)
    needs_sdk = plan.compile and not is_cpu_only(plan.providers)
    if builder and needs_sdk and not image.base:
        _choose(builder, plan)


def _shipped_builder(image: Image) -> str | None:
    """Return the name of the shipped builder. A user's own folder of the same name is none."""
    if isinstance(image.name, Path) and image.name.parent == BUILDERS.resolve():
        return image.name.name
    return None


def _choose(builder: str, plan: Plan) -> _ChosenBase | None:
    """Return the base for the plan, or None if the Dockerfile's default serves."""
    if builder == "arm-cross":
        return _cross_base(plan.target)
    if builder == "openvino":
        return _openvino_base(plan)
    if builder not in base_table().cuda_bases:
        return None

    base = cuda_base(builder, plan.target)
    if not base:
        problem = f"The {builder} builder knows no base image with {_cuda_stack(plan.target)}."
        raise NoFittingBaseError(problem, _NAME_A_BASE)
    return _first_that_fits([base], plan)


def _cuda_stack(target: Target) -> str:
    text = f"CUDA {target.cuda or base_table().usual_cuda.version}"
    if target.cudnn:
        text += f" and cuDNN {target.cudnn}"
    if target.cuda_architectures:
        text += " for " + ", ".join(f"sm_{gpu}" for gpu in target.cuda_architectures)
    return text


def _cross_base(target: Target) -> _ChosenBase | None:
    release = debian_release(target)
    by_sysroot = base_table().cross_bases.by_sysroot
    if target.architecture.cross_triple and release and release.name in by_sysroot:
        return _ChosenBase(by_sysroot[release.name])
    return None


def _openvino_base(plan: Plan) -> _ChosenBase | None:
    table = base_table().openvino
    if not plan.version or series(plan.version) <= series(table.default_up_to):
        return None

    tag = openvino_for(plan.version)
    images = table.repositories.items()
    bases = [Base(image=f"{image}:{tag}", system=system, source=table.source) for system, image in images]
    return _first_that_fits(bases, plan)


def _first_that_fits(bases: list[Base], plan: Plan) -> _ChosenBase:
    """Return the first base that has a compiler for the release, and whose programs load on the target."""
    oldest_gcc = _oldest_gcc(plan)
    compiling = [base for base in bases if max(_system_of(base).gcc) >= oldest_gcc]
    loading = [base for base in bases if _is_old_enough(_system_of(base), plan.target)]
    for base in compiling:
        if base in loading:
            return _with_gcc(base, oldest_gcc)

    # A patched tree may have been made to fit an older compiler, so it is trusted.
    if loading and plan.compile and plan.compile.source.patches:
        return _with_gcc(loading[0], max(_system_of(loading[0]).gcc))

    if not compiling:
        problem = f"ORT {plan.version} needs GCC {oldest_gcc} or later, which {bases[-1].image} does not have."
        raise NoFittingBaseError(problem, _NAME_A_BASE)
    raise _too_new_error(compiling[0], plan, oldest_gcc if compiling != bases else None)


def _too_new_error(base: Base, plan: Plan, forced_by_gcc: int | None) -> NoFittingBaseError:
    system = _system_of(base)
    target = plan.target
    problem = (
        f"{base.image} is {system.name}, and what it compiles would not load on {target.name}, "
        f"which has glibc {target.glibc}."
    )
    if forced_by_gcc:
        problem += f" No older base has the GCC {forced_by_gcc} that this build of ORT {plan.version} needs."
    fix = (
        f"Describe a target with glibc {system.glibc}, set `image.base`, "
        "or use `--set image=manylinux --set runtime.source.sdks=fetched`."
    )
    return NoFittingBaseError(problem, fix)


def _system_of(base: Base) -> System:
    return base_table().systems[base.system]


def _is_old_enough(system: System, target: Target) -> bool:
    return not target.glibc or numbers(system.oldest_glibc) <= numbers(target.glibc)


def _with_gcc(base: Base, oldest_gcc: int) -> _ChosenBase:
    default_gcc, *other_gccs = _system_of(base).gcc
    if default_gcc >= oldest_gcc:
        return _ChosenBase(base.image)
    return _ChosenBase(base.image, min(gcc for gcc in other_gccs if gcc >= oldest_gcc))


def _oldest_gcc(plan: Plan) -> int:
    """Return the oldest GCC that compiles the plan, or 0 if that is not known before the source is fetched."""
    if not plan.compile or not plan.version:
        return 0

    oldest = plan.compile.tree.oldest_gcc
    for row in base_table().oldest_gcc:
        is_for_this_build = row.arch in (None, plan.target.arch) and row.provider in (None, *plan.providers)
        if is_for_this_build and series(plan.version) >= series(row.first):
            oldest = max(oldest, row.gcc)
    return oldest


def _lock_keeps_default(image: Image, plan: Plan, choice: _ChosenBase, locked_keys: Collection[str]) -> bool:
    """Return whether the lock pins only the Dockerfile's default base, as an earlier ortbuild's does for any target."""
    pins_default = lock_keys.image(str(base_of(image)), None) in locked_keys
    pins_choice = lock_keys.image(choice.base, None) in locked_keys
    if pins_choice or not pins_default:
        return False

    # A lock stays current when the target's CUDA is edited, and another major version cannot be compiled there.
    compiles_cuda = _shipped_builder(image) in base_table().cuda_bases and not is_cpu_only(plan.providers)
    return has_usual_cuda(plan.target) or not compiles_cuda


def _sdk_arguments(builder: str, plan: Plan) -> dict[str, str]:
    if builder == "cuda":
        return {"TENSORRT": tensorrt_for(plan.target) if _uses_tensorrt(plan) else ""}
    if builder == "jetson":
        return jetpack_arguments(plan.target)
    return {}


def _uses_tensorrt(plan: Plan) -> bool:
    """Return whether the build may need TensorRT, which is gigabytes."""
    words = [*plan.providers]
    if plan.compile:
        words += [*plan.compile.source.args, *plan.compile.source.defines]
    return bool(plan.target.tensorrt) or any("tensorrt" in word.lower() for word in words)
