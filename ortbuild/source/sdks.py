"""The providers' SDKs: fetched for a cross compile or where the recipe says so, and held against the target."""

from dataclasses import dataclass, field
from pathlib import Path

from ortbuild.errors import MachineLacks
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.plan import Plan
from ortbuild.providers import Provider, with_foundations
from ortbuild.providers.sdk import SdkPackages, Wish
from ortbuild.recipe import Source
from ortbuild.source.cross import is_cross
from ortbuild.source.cuda_toolkit import fetch_cross_toolkit
from ortbuild.source.jetpack import fetch_tensorrt
from ortbuild.targets import Target


@dataclass(frozen=True)
class FetchedSdks:
    defines: dict[str, str] = field(default_factory=dict)
    libraries: list[Path] = field(default_factory=list)


def providers_to_fetch(plan: Plan, source: Source, builder: Target) -> list[Provider]:
    """What is installed on a machine of another architecture is of no use, so a cross compile fetches every SDK."""
    providers = [provider for provider in with_foundations(plan.providers) if provider.home_variables]
    if is_cross(plan.target, builder):
        return providers
    return [provider for provider in providers if provider.sdk_packages and source.sdks == "fetched"]


def fetch_sdks(fetcher: Fetcher, plan: Plan, source: Source, version: str, builder: Target) -> FetchedSdks:
    found = FetchedSdks()
    # TensorRT's files are the user's to give, so a mistake in them shows before CUDA is downloaded.
    for provider in sorted(providers_to_fetch(plan, source, builder), key=lambda provider: not provider.builds_on):
        if is_cross(plan.target, builder):
            home = _fetch_for_cross_compile(fetcher, provider, plan, source, builder)
        elif provider.sdk_packages:
            packages = provider.sdk_packages(plan.target, version)
            root = _fetch_packages(fetcher, packages, plan, builder)
            found.libraries.extend(root / folder for folder in packages.libraries)
            home = root / packages.home
        found.defines.update(dict.fromkeys(provider.home_variables, home.as_posix()))
    return found


def _fetch_for_cross_compile(fetcher: Fetcher, provider: Provider, plan: Plan, source: Source, builder: Target) -> Path:
    if provider.name == "tensorrt":
        where = plan.recipe.where("runtime", "source", "jetpack")
        return fetch_tensorrt(fetcher, source.jetpack, plan.target, where)
    return fetch_cross_toolkit(fetcher, plan.target, builder)


def _fetch_packages(fetcher: Fetcher, packages: SdkPackages, plan: Plan, builder: Target) -> Path:
    if not packages.wheel:
        return conda_prefix(fetcher, packages.conda, builder, TOOLS_STAY_FRESH)
    (wheel,) = fetch_wheels(fetcher, packages.wheel, [packages.wheel], plan.target, plan.pythons[0], dependencies=False)
    return wheel.unpacked(fetcher.store)


def sdk_problems(providers: list[Provider], plan: Plan, source: Source, gcc: int | None) -> list[MachineLacks]:
    return [problem for each in providers for problem in each.find_sdk(Wish(plan.target, source, gcc)).problems]
