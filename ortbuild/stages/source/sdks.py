"""The providers' SDKs: fetched for a cross compile or where the recipe says so, and held against the target."""

from dataclasses import dataclass, field
from pathlib import Path

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.providers import Provider
from ortbuild.providers.sdk import SdkPackages, SdkQuery
from ortbuild.stages.source.cross import is_cross
from ortbuild.stages.source.cuda_toolkit import fetch_cross_toolkit
from ortbuild.stages.source.jetpack import fetch_tensorrt
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets import Target


@dataclass(frozen=True)
class FetchedSdks:
    defines: dict[str, str] = field(default_factory=dict)
    libraries: list[Path] = field(default_factory=list)


def providers_to_fetch(settings: CompileSettings, builder: Target) -> list[Provider]:
    """What is installed on a machine of another architecture is of no use, so a cross compile fetches every SDK."""
    providers = [provider for provider in settings.providers if provider.home_variables]
    if is_cross(settings.target, builder):
        return providers
    return [provider for provider in providers if provider.sdk_packages and settings.source.sdks == "fetched"]


def fetch_sdks(fetcher: Fetcher, settings: CompileSettings, version: str, builder: Target) -> FetchedSdks:
    found = FetchedSdks()
    # TensorRT's files are the user's to give, so a mistake in them shows before CUDA is downloaded.
    for provider in sorted(providers_to_fetch(settings, builder), key=lambda provider: provider.cross_sdk != "jetpack"):
        if is_cross(settings.target, builder):
            home = _fetch_for_cross_compile(fetcher, provider, settings, builder)
        elif provider.sdk_packages:
            packages = provider.sdk_packages(settings.target, version)
            root = _fetch_packages(fetcher, packages, settings, builder)
            found.libraries.extend(root / folder for folder in packages.libraries)
            home = root / packages.home
        found.defines.update(dict.fromkeys(provider.home_variables, home.as_posix()))
    return found


def _fetch_for_cross_compile(fetcher: Fetcher, provider: Provider, settings: CompileSettings, builder: Target) -> Path:
    if provider.cross_sdk == "jetpack":
        where = settings.origins.where("runtime.source.jetpack")
        return fetch_tensorrt(fetcher, settings.source.jetpack, settings.target, where)
    return fetch_cross_toolkit(fetcher, settings.target, builder)


def _fetch_packages(fetcher: Fetcher, packages: SdkPackages, settings: CompileSettings, builder: Target) -> Path:
    if not packages.wheel:
        return conda_prefix(fetcher, packages.conda, builder, TOOLS_STAY_FRESH)
    (wheel,) = fetch_wheels(
        fetcher, packages.wheel, [packages.wheel], settings.target, settings.pythons[0], dependencies=False
    )
    return wheel.unpacked(fetcher.store)


def sdk_problems(
    providers: list[Provider], settings: CompileSettings, gcc: int | None
) -> list[MissingPrerequisiteError]:
    return [
        problem
        for each in providers
        for problem in each.find_sdk(SdkQuery(settings.target, settings.source, gcc)).problems
    ]
