"""Checks that the copy of a library which the loader picks is new enough, as an old libstdc++ often is not."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import Binary
from ortbuild.reachable import reachable
from ortbuild.results import Finding
from ortbuild.targets import numbers
from ortbuild.tools.doctor.environment import Environment
from ortbuild.tools.doctor.search import how_to_stop_loading, reachable_copies


def outdated_libraries(modules: Sequence[Binary], env: Environment) -> list[Finding]:
    """Return a finding for each library that these modules load, directly or not, and that lacks a symbol version."""
    findings: dict[Path, Finding] = {}

    def check_imports(importer: Binary) -> Iterator[Binary]:
        for name, versions in importer.versions_needed.items():
            copies = _usable_copies(name, importer, env)
            if not copies:
                continue
            loaded, *hidden = copies
            if _missing_versions(versions, loaded):
                findings.setdefault(loaded.path, _outdated_finding(importer, versions, loaded, hidden))
            yield loaded

    reachable(modules, check_imports, key=lambda binary: binary.path)
    return list(findings.values())


def _usable_copies(name: str, importer: Binary, env: Environment) -> list[Binary]:
    """The loader passes over a copy for another architecture."""
    copies = [read_binary(path, env.machine) for path in reachable_copies(name, importer, env) if path.is_file()]
    return [copy for copy in copies if copy and copy.suits(env.machine) and not copy.damage]


def _missing_versions(versions: Sequence[str], library: Binary) -> list[str]:
    return [version for version in versions if version not in library.versions_defined]


def _outdated_finding(importer: Binary, versions: Sequence[str], loaded: Binary, hidden: Sequence[Binary]) -> Finding:
    newest_missing = max(_missing_versions(versions, loaded), key=numbers)
    problem = f"It lacks {newest_missing}, which {importer.path.name} needs"

    for copy in hidden:
        if not _missing_versions(versions, copy):
            message = f"{problem}, and it hides {copy.path}, which has that."
            return Finding("library-shadowed", "error", str(loaded.path), message, how_to_stop_loading(loaded.path))

    message = f"{problem}, and the loader knows of no newer copy."
    fix = f"Update it, or build the package that has {importer.path.name} on a system as old as this one."
    return Finding(_code_for(newest_missing), "error", str(loaded.path), message, fix)


def _code_for(version: str) -> str:
    if version.startswith("GLIBC_"):
        return "glibc-too-new"
    if version.startswith(("GLIBCXX_", "CXXABI_")):
        return "libstdcxx-too-new"
    return "library-too-old"
