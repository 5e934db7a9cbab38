"""Comparing the symbol versions that a binary needs with the highest that a target has."""

from dataclasses import dataclass
from typing import NamedTuple

from ortbuild.binary.facts import Binary
from ortbuild.targets import Target, numbers

# Marker versions have no number. Each counts as the glibc that first defined it.
_MARKER_VERSIONS = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36"}


@dataclass(frozen=True)
class Excess:
    """A family of symbol versions, such as GLIBC, of which a binary needs a newer one than the target has."""

    family: str
    library: str
    """The library that must define the highest needed version."""
    needs: str
    has: str
    versions: frozenset[str]
    """The full names of all needed versions that are too new."""


class _NeededVersion(NamedTuple):
    number: str
    library: str


def excesses(binary: Binary, target: Target) -> list[Excess]:
    """Return one entry for each family of symbol versions in which the binary is too new for the target."""
    ceilings = {"GLIBC": target.glibc, "GLIBCXX": target.glibcxx, "CXXABI": target.cxxabi}
    exceeded = []
    for family, ceiling in ceilings.items():
        if not ceiling:
            continue
        too_new = _versions_above(binary, family, ceiling)
        if not too_new:
            continue

        highest = max(too_new.values(), key=lambda version: numbers(version.number))
        excess = Excess(family, highest.library, needs=highest.number, has=ceiling, versions=frozenset(too_new))
        exceeded.append(excess)
    return exceeded


def _versions_above(binary: Binary, family: str, ceiling: str) -> dict[str, _NeededVersion]:
    too_new = {}
    for library, versions in binary.versions_needed.items():
        for version in versions:
            numbered_version = _MARKER_VERSIONS.get(version, version)
            prefix, _, number = numbered_version.rpartition("_")
            if prefix == family and numbers(number) > numbers(ceiling):
                too_new[version] = _NeededVersion(number, library)
    return too_new
