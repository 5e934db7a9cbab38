"""Fetching the packages that the app and ONNX Runtime require, from an index or from Debian."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.errors import BadInput
from ortbuild.inputs import lock_keys
from ortbuild.inputs.debian_wheels import DebianWheels, debian_names, fetch_debian_wheels
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.resolver import NoWheel, resolve_wheels
from ortbuild.inputs.wheels import StoredWheel, pinned_wheels
from ortbuild.providers import all_providers
from ortbuild.stages.bundle.imports import Import
from ortbuild.stages.bundle.requirements import check_hashes, requirements_identity
from ortbuild.stages.bundle.settings import BundleSettings
from ortbuild.targets.compatibility import closest_debian_release

# The published onnxruntime-* packages that are not the distribution of one of ortbuild's providers.
_OTHER_RUNTIME_VARIANTS = ("migraphx", "qnn", "rocm", "silicon", "training", "webgpu")
_TOOL_SUBPACKAGES = ("backend", "quantization", "tools", "transformers")


class AppPackages(NamedTuple):
    wheels: list[StoredWheel]
    library_folders: list[Path]
    """Folders with native libraries that the wheels need."""


def fetch_app_packages(fetcher: Fetcher, settings: BundleSettings, runtime_requirements: Sequence[str]) -> AppPackages:
    options = settings.options
    for_runtime = _used_runtime_requirements(runtime_requirements, settings.app.imports)

    has_index = settings.target.architecture.has_published_packages or bool(options.extra_index)
    if has_index:
        return AppPackages(_fetch_from_index(fetcher, settings, for_runtime), library_folders=[])

    if fetcher.lock_required and lock_keys.DEBIAN_APP_PACKAGES not in fetcher.locked:
        # A lock without that entry stands for a bundle that uses the system's NumPy.
        return AppPackages(_fetch_from_index(fetcher, settings, for_runtime=[]), library_folders=[])

    fetcher.record_pin(lock_keys.DEBIAN_APP_PACKAGES, Pin(name="debian"))
    debian = _fetch_from_debian(fetcher, settings, [*for_runtime, *options.requirements])
    other_wheels = _fetch_from_index(fetcher, settings, for_runtime, debian.wheels)
    return AppPackages([*other_wheels, *debian.wheels], debian.libraries)


def runtime_package_names(own_name: str | None) -> list[str]:
    """Return every name under which a requirement could bring in a second ONNX Runtime."""
    names = {provider.distribution for provider in all_providers() if provider.distribution}
    names.update(f"onnxruntime-{variant}" for variant in _OTHER_RUNTIME_VARIANTS)
    if own_name:
        names.add(own_name)
    return sorted(canonicalize_name(name) for name in names)


def _used_runtime_requirements(requirements: Sequence[str], app_imports: Sequence[Import]) -> list[str]:
    """Return the requirements of ONNX Runtime that the app needs.

    Inference needs only NumPy. The rest is for ONNX Runtime's tools, and sympy alone is larger than Python.
    """
    if any(_is_runtime_tool(imported.module) for imported in app_imports):
        return list(requirements)
    return [requirement for requirement in requirements if _package_name(requirement) == "numpy"]


def _is_runtime_tool(module: str) -> bool:
    if "onnxruntime." not in module:
        return False
    subpackage, _, _rest = module.removeprefix("onnxruntime.").partition(".")
    return subpackage in _TOOL_SUBPACKAGES


def _package_name(requirement: str | Path) -> str | None:
    """Return the canonical name that a requirement asks for, or None for a wheel or a requirements file."""
    if isinstance(requirement, Path):
        return None
    return canonicalize_name(Requirement(requirement).name)


def _fetch_from_debian(fetcher: Fetcher, settings: BundleSettings, requirements: Sequence[str | Path]) -> DebianWheels:
    """Fetch, as wheels, those of the requirements for which a Debian package is known."""
    known = [requirement for requirement in requirements if _package_name(requirement) in debian_names()]
    parsed = [Requirement(str(requirement)) for requirement in known]

    release = closest_debian_release(settings.target)
    if release.python != settings.python:
        problem = f"Debian {release.name}'s packages are for Python {release.python}, not {settings.python}."
        raise settings.origins.error("bundle", problem, "Name an index in `bundle.extra_index`.")
    return fetch_debian_wheels(fetcher, release.name, settings.target, parsed)


def _fetch_from_index(
    fetcher: Fetcher, settings: BundleSettings, for_runtime: list[str], debian_wheels: Sequence[StoredWheel] = ()
) -> list[StoredWheel]:
    """Fetch the app's requirements and those `for_runtime`, except what `debian_wheels` already provide."""
    options = settings.options

    def resolve() -> list[Pin]:
        return _resolve(fetcher, settings, [*options.requirements, *for_runtime], debian_wheels)

    includes_tools = len(for_runtime) > 1  # more than NumPy
    lock_key = lock_keys.APP_PACKAGES_WITH_TOOLS if includes_tools else lock_keys.APP_PACKAGES
    identity = [requirements_identity(options), for_runtime]
    try:
        wheels = pinned_wheels(fetcher, lock_key, identity, resolve, settings.target, settings.python)
    except NoWheel as error:
        raise BadInput(
            f"{settings.origins.where('bundle.requirements')}: {error.message}",
            f"{error.fix} Or build its wheel for the target and list that file. "
            "Or drop it and use `python: system` with the system's own package.",
        ) from error

    check_hashes(options, wheels)
    return wheels


def _resolve(
    fetcher: Fetcher, settings: BundleSettings, requirements: Sequence[str | Path], debian_wheels: Sequence[StoredWheel]
) -> list[Pin]:
    provided = [wheel.name.partition("-")[0] for wheel in debian_wheels]
    remaining = [requirement for requirement in requirements if _package_name(requirement) not in provided]
    return resolve_wheels(
        fetcher,
        remaining,
        settings.target,
        settings.python,
        without=[*runtime_package_names(settings.runtime_name), *provided],
        for_pip=_pip_source_options(settings.options.extra_index, debian_wheels),
    )


def _pip_source_options(extra_index: str | None, local_wheels: Sequence[StoredWheel]) -> list[str]:
    options = []
    if extra_index:
        options.append(f"--extra-index-url={extra_index}")
    for folder in dict.fromkeys(wheel.path.parent for wheel in local_wheels):
        options.append(f"--find-links={folder}")
    return options
