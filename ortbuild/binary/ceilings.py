"""Comparing the symbol versions that a binary needs with the highest that a target has."""

from dataclasses import dataclass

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


def excesses(binary: Binary, target: Target) -> list[Excess]:
    """Return one entry for each family of symbol versions in which the binary is too new for the target."""
    ceilings = {"GLIBC": target.glibc, "GLIBCXX": target.glibcxx, "CXXABI": target.cxxabi}
    found = [_excess(binary, family, ceiling) for family, ceiling in ceilings.items() if ceiling]
    return [excess for excess in found if excess]


def _excess(binary: Binary, family: str, ceiling: str) -> Excess | None:
    too_new = {}
    for library, versions in binary.versions_needed.items():
        for version in versions:
            numbered_version = _MARKER_VERSIONS.get(version, version)
            prefix, _, number = numbered_version.rpartition("_")
            if prefix == family and numbers(number) > numbers(ceiling):
                too_new[version] = (number, library)
    if not too_new:
        return None

    highest, library = max(too_new.values(), key=lambda needed: numbers(needed[0]))
    return Excess(family, library, needs=highest, has=ceiling, versions=frozenset(too_new))
