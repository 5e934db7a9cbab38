"""Which releases of ONNX Runtime can be compiled for a target. This is known before anything is fetched."""

from collections.abc import Iterable
from typing import NamedTuple

from ortbuild.targets.profile import Target
from ortbuild.targets.tables import compatibility_table
from ortbuild.targets.versions import numbers


class Limit(NamedTuple):
    """The releases that can be built for something that the target has. A series stands for all of its releases."""

    label: str
    """Such as `CUDA 12.6`."""
    part: str
    first: str = "0"
    up_to: str = "999"

    def allows(self, release: str) -> bool:
        last = numbers(self.up_to)
        return numbers(self.first) <= numbers(release) and numbers(release)[: len(last)] <= last


def limits_for(target: Target, versions: Iterable[tuple[str, str]]) -> list[Limit]:
    """Return the limits that hold for these parts and their versions, such as ("cuda", "12.6")."""
    limits = []
    for part, version in versions:
        for row in compatibility_table().source_ranges:
            if row.part == part and _starts_with(version, row.version) and row.arch in (None, target.arch):
                limits.append(Limit(f"{row.name} {version}", part, row.first, row.up_to))
    return limits


def _starts_with(version: str, prefix: str) -> bool:
    prefix_numbers = numbers(prefix)
    return numbers(version)[: len(prefix_numbers)] == prefix_numbers


def newest_release() -> str:
    """Return the newest release that the tables know."""
    return compatibility_table().releases[-1]


def fitting_releases(limits: list[Limit]) -> list[str]:
    """Return the known releases that are within every limit, oldest first."""
    candidates = set(compatibility_table().releases)
    # A limit may fall in the middle of a series.
    candidates.update(limit.up_to for limit in limits if limit.up_to.count(".") == 2)
    fitting = [release for release in candidates if all(limit.allows(release) for limit in limits)]
    return sorted(fitting, key=numbers)
