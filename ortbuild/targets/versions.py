"""Comparing the versions of systems, SDKs and Pythons. A package's own version is a `packaging.Version`."""

import re

from packaging.specifiers import SpecifierSet

# Release 0 is left out, because a requirement such as `<=3.11` lets in nothing else and almost nobody has it.
_PATCH_RELEASES = range(1, 40)


def numbers(version: str) -> tuple[int, ...]:
    """Return a version in a form that can be compared: `2.28` becomes `(2, 28)`."""
    return tuple(int(number) for number in re.findall(r"\d+", version))


def dotted(version: tuple[int, ...]) -> str:
    """Return a version as text: `(2, 28)` becomes `2.28`."""
    return ".".join(str(number) for number in version)


def major_version(version: str) -> int:
    return numbers(version)[0]


def series(version: str) -> tuple[int, ...]:
    """Return the major and the minor number of a version."""
    return numbers(version)[:2]


def series_text(version: str | None) -> str:
    """Return `12.6` for `12.6.3`."""
    return dotted(series(version or ""))


def python_tag(python: str) -> str:
    """Return `cp311` for `3.11`."""
    return "cp" + python.replace(".", "")


def accepts_python(requires_python: SpecifierSet, python: str) -> bool:
    """Return whether this release of Python meets a Requires-Python. For a series, any of its releases will do."""
    if python != series_text(python):
        return requires_python.contains(python, prereleases=True)
    return any(requires_python.contains(f"{python}.{patch}") for patch in _PATCH_RELEASES)
