"""Fetching the packages that the app and ONNX Runtime require, from an index or from Debian."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ortbuild.artifacts.bundle.packages.clashes import refuse_clashes
from ortbuild.artifacts.bundle.packages.request import AppRequest, project_of
from ortbuild.artifacts.bundle.packages.requirements import check_all_have_hashes, check_hashes, check_locations
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.python_imports import Import
from ortbuild.errors import BadInput
from ortbuild.inputs import lock_keys
from ortbuild.inputs.apt.debian_wheels import DebianWheels, fetch_debian_wheels
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.network.download import download
from ortbuild.inputs.network.urls import file_name_of
from ortbuild.inputs.wheels.fetch import StoredWheel, fetch_wheel, pinned_wheels
from ortbuild.inputs.wheels.requirement_set import read_requirements
from ortbuild.inputs.wheels.resolver import NoWheel, resolve_request
from ortbuild.targets.compatibility import closest_debian_release

_RUNTIME_TOOL = re.compile(r"onnxruntime\.(backend|quantization|tools|transformers)\b")


class AppPackages(NamedTuple):
    wheels: list[StoredWheel]
    library_folders: list[Path]
    """Folders with native libraries that the wheels need."""


def fetch_app_packages(
    fetcher: Fetcher, settings: BundleSettings, runtime_requirements: Sequence[str], plugins: Sequence[str] = ()
) -> AppPackages:
    options = settings.options
    for_runtime = _used_runtime_requirements(runtime_requirements, settings.app.imports) + list(plugins)
    request = AppRequest(settings, read_requirements(options.all_requirements), for_runtime)

    has_index = settings.target.architecture.has_published_packages or bool(options.extra_index)
    if has_index:
        return AppPackages(_fetch_from_index(fetcher, request), library_folders=[])

    debian = _fetch_from_debian(fetcher, request)
    other_wheels = _fetch_from_index(fetcher, replace(request, debian_wheels=debian.wheels))
    return AppPackages([*other_wheels, *debian.wheels], debian.libraries)


def _used_runtime_requirements(requirements: Sequence[str], app_imports: Sequence[Import]) -> list[str]:
    """Return the requirements of ONNX Runtime that the app needs.

    Inference needs only NumPy. The rest is for ONNX Runtime's tools, and sympy alone is larger than Python.
    """
    if any(_RUNTIME_TOOL.match(imported.module) for imported in app_imports):
        return list(requirements)
    return [requirement for requirement in requirements if project_of(requirement) == "numpy"]


def _fetch_from_debian(fetcher: Fetcher, request: AppRequest) -> DebianWheels:
    """Fetch, as wheels, those of the requirements for which a Debian package is known."""
    requirements = request.for_debian()
    if not requirements:
        return DebianWheels(wheels=[], libraries=[])

    settings = request.settings
    release = closest_debian_release(settings.target)
    if release.python != settings.python:
        problem = f"Debian {release.name}'s packages are for Python {release.python}, not {settings.python}."
        raise settings.origins.error("bundle", problem, "Name an index in `bundle.extra_index`.")
    return fetch_debian_wheels(fetcher, release.name, settings.target, requirements)


def _fetch_from_index(fetcher: Fetcher, request: AppRequest) -> list[StoredWheel]:
    settings = request.settings
    check_locations(fetcher.store, request.for_index())

    includes_tools = len(request.for_runtime) > 1  # more than NumPy
    lock_key = lock_keys.APP_PACKAGES_WITH_TOOLS if includes_tools else lock_keys.APP_PACKAGES
    try:
        wheels = pinned_wheels(
            fetcher,
            lock_key,
            request.identity(),
            lambda: _resolve(fetcher, request),
            settings.target,
            settings.python,
            unmet=request.unmet_by,
            index_options=request.index_options(),
        )
    except NoWheel as error:
        raise BadInput(
            f"{settings.origins.where('bundle.requirements')}: {error.message}",
            f"{error.fix} Or build its wheel for the target and list that file. "
            "Or drop it and use `python: system` with the system's own package.",
        ) from error

    _check_hashes(request, wheels)
    refuse_clashes(fetcher.store, wheels, settings.origins.where("bundle.requirements"))
    return wheels


def _resolve(fetcher: Fetcher, request: AppRequest) -> list[Pin]:
    if request.requirements.unread_urls:
        return _resolve_with_remote_files(fetcher, request)
    from_debian = {wheel.project for wheel in request.debian_wheels}
    return [pin for pin in resolve_request(fetcher, request.wheel_request()) if pin.name not in from_debian]


def _resolve_with_remote_files(fetcher: Fetcher, request: AppRequest) -> list[Pin]:
    """Read the included files that are on a server too. Their hashes are checked now: a lock has no need of them."""
    settings = request.settings

    def download_file(url: str) -> Path:
        return download(fetcher.store, url, file_name_of(url), expected=None)

    request = replace(request, requirements=read_requirements(settings.options.all_requirements, download_file))
    check_locations(fetcher.store, request.for_index())
    pins = _resolve(fetcher, request)

    wheels = [fetch_wheel(fetcher, pin, settings.target, settings.python, resolve=list) for pin in pins]
    _check_hashes(request, wheels)
    return pins


def _check_hashes(request: AppRequest, wheels: Sequence[StoredWheel]) -> None:
    listed = request.applicable()
    check_hashes(listed, [*wheels, *request.debian_wheels])

    requirements = request.requirements
    if requirements.requires_hashes and not requirements.unread_urls:
        added_for_runtime = [project_of(requirement) for requirement in request.for_runtime]
        check_all_have_hashes(listed, wheels, exempt=added_for_runtime)
