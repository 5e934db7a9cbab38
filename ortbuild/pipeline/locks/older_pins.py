"""What the pins of an older lock tell. Its fingerprint leaves out CUDA, `gpu_libraries` and some included files."""

from collections.abc import Iterator, Mapping

from ortbuild.artifacts.wheel.published import PublishedWheel
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Pins
from ortbuild.inputs.wheels.pin_check import unmet_listed_requirement, unmet_requirement
from ortbuild.inputs.wheels.requirement_set import read_requirements
from ortbuild.planning.runtime import pythons_for, runtime_for
from ortbuild.providers import runtime_package_names
from ortbuild.providers.cuda import runtime_packages
from ortbuild.recipe import Recipe
from ortbuild.targets import Target, major_version, series_text

_APP_PURPOSES = (lock_keys.APP_PACKAGES, lock_keys.APP_PACKAGES_WITH_TOOLS)


def unmet_by_pins(recipe: Recipe, inputs: Mapping[str, Pins]) -> str | None:
    """Return something that the recipe asks for and that the lock's pins do not have, or None.

    This needs no network. An entry that is missing may be another machine's, and is only noticed when it is fetched.
    """
    if recipe.gpu_libraries == "bundled" and not any(key.startswith(lock_keys.NVIDIA_LIBRARIES) for key in inputs):
        return "`gpu_libraries: bundled`"

    for target in recipe.targets:
        for python in pythons_for(recipe, target):
            for purpose, requirements in _gpu_requirements(recipe, target, python):
                pins = inputs.get(lock_keys.wheels(purpose, target, python))
                unmet = unmet_requirement(requirements, pins, target, python) if pins else None
                if unmet:
                    return unmet

            unmet = _unmet_app_requirement(recipe, target, python, inputs)
            if unmet:
                return unmet
    return None


def _gpu_requirements(recipe: Recipe, target: Target, python: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the purpose and the requirements of each set of wheels that follows the target's CUDA and cuDNN."""
    runtime = runtime_for(recipe, target, recipe.providers, (python,), jobs=None)
    if isinstance(runtime, PublishedWheel) and not runtime.local_file:
        yield lock_keys.RUNTIME, [runtime.requirement]
    if not (target.cuda and target.cudnn):
        return

    cuda_major = major_version(target.cuda)
    toolkit = f"cuda-toolkit=={series_text(target.cuda)}.*"
    cudnn = f"nvidia-cudnn-cu{cuda_major}=={series_text(target.cudnn)}.*"
    yield lock_keys.NVIDIA_ARM_LIBRARIES, [toolkit, cudnn]

    if recipe.gpu_libraries == "bundled" and recipe.runtime.source:
        yield lock_keys.NVIDIA_LIBRARIES, runtime_packages(cuda_major, major_version(target.cudnn))


def _unmet_app_requirement(recipe: Recipe, target: Target, python: str, inputs: Mapping[str, Pins]) -> str | None:
    keys = [lock_keys.wheels(purpose, target, python) for purpose in _APP_PURPOSES]
    pin_sets = [inputs[key] for key in keys if key in inputs]
    # On armv7 some requirements are Debian's, and which ones is only decided when they are fetched.
    if not recipe.bundle or not pin_sets or not target.architecture.has_published_packages:
        return None

    runtime_names = runtime_package_names(recipe.wheel.name)
    applicable = read_requirements(recipe.bundle.requirements).for_target(target, python)
    requirements = [listed for listed in applicable if listed.name not in runtime_names]

    # A lock keeps an entry that is no longer used, so one that fits is enough.
    unmet = [unmet_listed_requirement(requirements, pins) for pins in pin_sets]
    return unmet[0] if all(unmet) else None
