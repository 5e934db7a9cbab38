"""The providers' SDKs: fetched where the recipe says so, and held against the target."""

from dataclasses import dataclass, field
from pathlib import Path

from ortbuild.errors import MachineLacks
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.plan import Plan
from ortbuild.providers import Provider, with_foundations
from ortbuild.providers.sdk import Wish
from ortbuild.recipe import Source
from ortbuild.targets import Target


@dataclass(frozen=True)
class FetchedSdks:
    defines: dict[str, str] = field(default_factory=dict)
    libraries: list[Path] = field(default_factory=list)


def providers_to_fetch(plan: Plan, source: Source) -> list[Provider]:
    return [each for each in with_foundations(plan.providers) if each.sdk_packages and source.sdks == "fetched"]


def fetch_sdks(fetcher: Fetcher, plan: Plan, source: Source, version: str, builder: Target) -> FetchedSdks:
    found = FetchedSdks()
    for packages in (p.sdk_packages(plan.target, version) for p in providers_to_fetch(plan, source) if p.sdk_packages):
        if packages.wheel:
            wanted, python = [packages.wheel], plan.pythons[0]
            (wheel,) = fetch_wheels(fetcher, packages.wheel, wanted, plan.target, python, dependencies=False)
            root = wheel.unpacked(fetcher.store)
        else:
            root = conda_prefix(fetcher, packages.conda, builder, TOOLS_STAY_FRESH)
        found.defines.update({name: (root / folder).as_posix() for name, folder in packages.homes.items()})
        found.libraries.extend(root / folder for folder in packages.libraries)
    return found


def sdk_problems(providers: list[Provider], plan: Plan, source: Source, gcc: int | None) -> list[MachineLacks]:
    return [problem for each in providers for problem in each.find_sdk(Wish(plan.target, source, gcc)).problems]
