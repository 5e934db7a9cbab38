"""The providers' SDKs. They are fetched for a cross compile, or where the recipe asks for that."""

from collections.abc import Iterable
from pathlib import Path

from ortbuild.compiler.settings import CompileSettings
from ortbuild.compiler.toolchains.cross import is_cross
from ortbuild.compiler.toolchains.cuda_toolkit import fetch_cross_toolkit
from ortbuild.compiler.toolchains.jetpack import fetch_tensorrt
from ortbuild.compiler.tree.cmake_scan import CMakeScan, Use
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_MAX_AGE, Fetcher
from ortbuild.inputs.wheels.fetch import fetch_wheels
from ortbuild.providers import Provider
from ortbuild.providers.sdk import PackageRequest, SdkPackages
from ortbuild.targets import Target


def home_variables_of(providers: Iterable[Provider]) -> list[str]:
    """Return the CMake variables that name the home folders of these providers' SDKs."""
    return [variable for provider in providers for variable in provider.home_variables]


def providers_to_fetch(settings: CompileSettings, builder: Target) -> list[Provider]:
    """Return the providers whose SDK is fetched. The others use the one that is installed on the builder."""
    providers_with_sdk = [provider for provider in settings.providers if provider.home_variables]
    if is_cross(settings.target, builder):
        # What is installed on a machine of another architecture is of no use.
        return providers_with_sdk
    if settings.source.sdks == "fetched":
        return [provider for provider in providers_with_sdk if provider.sdk_packages]
    return []


def fetch_jetpack_files(fetcher: Fetcher, settings: CompileSettings, builder: Target) -> Path | None:
    """Return TensorRT's home, if this is a cross compile that needs one. It does not depend on the source."""
    if not settings.has_jetpack_provider or not is_cross(settings.target, builder):
        return None
    origin = settings.origins.where("runtime.source.jetpack")
    return fetch_tensorrt(fetcher, settings.source.jetpack, settings.target, origin)


def fetch_sdks(
    fetcher: Fetcher, settings: CompileSettings, version: str, builder: Target, scan: CMakeScan, jetpack: Path | None
) -> tuple[dict[str, str], list[Path]]:
    """Return the CMake definitions of the SDKs' homes, and the folders from which the repair may take libraries."""
    request = PackageRequest(
        target=settings.target,
        ort_version=version,
        oldest_openvino=settings.tree.oldest_openvino,
        may_link=lambda cmake_target: scan.use_of(cmake_target) is not Use.NEVER,
    )
    homes: dict[str, str] = {}
    libraries = []
    for provider in providers_to_fetch(settings, builder):
        if jetpack and provider.cross_sdk == "jetpack":
            home = jetpack
        elif is_cross(settings.target, builder):
            home = fetch_cross_toolkit(fetcher, settings.target, builder)
        else:
            assert provider.sdk_packages  # or it would not be fetched
            packages = provider.sdk_packages(request)
            root = _fetch_packages(fetcher, packages, settings, builder)
            home = root / packages.home
            libraries += [root / folder for folder in packages.libraries]
        homes |= dict.fromkeys(provider.home_variables, home.as_posix())
    return homes, libraries


def _fetch_packages(fetcher: Fetcher, packages: SdkPackages, settings: CompileSettings, builder: Target) -> Path:
    """Return the folder in which the SDK's conda packages, or its wheel, lie unpacked."""
    if not packages.wheel:
        return conda_prefix(fetcher, packages.conda, builder, TOOLS_MAX_AGE)

    python = settings.pythons[0]
    (wheel,) = fetch_wheels(fetcher, packages.wheel, [packages.wheel], settings.target, python, dependencies=False)
    return wheel.unpacked(fetcher.store)


def sdk_problems(
    providers: list[Provider], settings: CompileSettings, gcc: int | None
) -> list[MissingPrerequisiteError]:
    """Return an error for each SDK that is missing, or that does not suit the target or this version of GCC."""
    return [problem for provider in providers for problem in settings.find_sdk(provider, gcc).problems]
