"""A package's `Depends`, from what its binaries really link with."""

from collections.abc import Iterable

from ortbuild.artifacts.bundle.formats.base import AppToPack
from ortbuild.artifacts.bundle.system_needs import system_libraries
from ortbuild.results import Finding
from ortbuild.targets import numbers
from ortbuild.targets.libraries import debian_package_of

# The GCC whose libstdc++ first had each version of these, from its manual on ABI policy.
_FIRST_GCC = {
    "GLIBCXX": {
        "3.4.21": 5,
        "3.4.22": 6,
        "3.4.23": 7,
        "3.4.25": 8,
        "3.4.26": 9,
        "3.4.29": 11,
        "3.4.30": 12,
        "3.4.31": 13,
        "3.4.33": 14,
        "3.4.34": 15,
    },
    "CXXABI": {"1.3.9": 5, "1.3.10": 6, "1.3.11": 7, "1.3.12": 9, "1.3.13": 11, "1.3.14": 13, "1.3.15": 14},
}


def dependencies(app: AppToPack) -> tuple[list[str], list[Finding]]:
    """Return the entries of `Depends`, and a warning if a library's package is not known."""
    settings = app.settings
    versions_by_package: dict[str, set[str]] = {}
    unknown = []
    for library, versions in system_libraries(app.contents, app.providers).items():
        package = debian_package_of(library, settings.target)
        if package:
            versions_by_package.setdefault(package, set()).update(versions)
        else:
            unknown.append(library)

    depends = [_with_floor(package, versions) for package, versions in sorted(versions_by_package.items())]
    if settings.options.python == "system":
        depends.append(f"python{settings.python}")
    depends += settings.options.depends

    findings = []
    if unknown and not settings.options.depends:
        message = f"The app needs {', '.join(unknown)}, and ortbuild does not know which Debian package has that."
        fix = "Name the package in `bundle.depends`. `dpkg -S LIBRARY` on the target tells it."
        findings.append(Finding("package-unknown", "warning", app.contents.name, message, fix))
    return depends, findings


def _with_floor(package: str, versions: set[str]) -> str:
    floors = []
    if package == "libc6":
        floors = _numbers_of("GLIBC", versions)
    elif package == "libstdc++6":
        for family, first_gcc in _FIRST_GCC.items():
            for needed in _numbers_of(family, versions):
                floors += [str(gcc) for first, gcc in first_gcc.items() if numbers(needed) >= numbers(first)]
    return f"{package} (>= {max(floors, key=numbers)})" if floors else package


def _numbers_of(family: str, versions: Iterable[str]) -> list[str]:
    parts = [version.partition("_") for version in versions]
    return [number for prefix, _, number in parts if prefix == family and number[:1].isdigit()]
