"""Running auditwheel, which grafts libraries into a Linux wheel and gives the wheel its manylinux tag."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ortbuild import process
from ortbuild.binary.contents import Contents, read_binary
from ortbuild.binary.facts import Binary
from ortbuild.binary.wheel import WheelTree, set_headers
from ortbuild.providers.dependency_graph import DependencyGraph, owner_of
from ortbuild.stages.repair.patchelf import patch_binary
from ortbuild.stages.repair.search_path import LibrarySearchPath
from ortbuild.stages.repair.wheel_tools import run_on_wheel
from ortbuild.targets import numbers
from ortbuild.targets.libraries import is_standard

_AUDITWHEEL = "ortbuild.stages.repair.auditwheel_on_windows" if os.name == "nt" else "auditwheel"


class _HighestVersion(NamedTuple):
    version: tuple[int, ...]
    needed_by: Path


def run_auditwheel(graph: DependencyGraph, search_path: LibrarySearchPath, scratch: Path) -> Contents:
    contents = graph.contents
    for binary in contents.all_binaries:
        if binary.damage or binary.path not in contents.binaries:
            return contents  # the audit will say what is wrong with it

    grafts = search_path.find_with_dependencies(link.request.name for link in graph.unmet)
    if grafts:
        advice = (
            f"Adding {grafts[0].path.name} to the wheel needs it. Install patchelf 0.19 or later, or build on Linux."
        )
        process.require_tool("patchelf", advice)
    grafts_folder = scratch / "offered"
    grafts_folder.mkdir()
    for library in grafts:
        copied_file = search_path.copy_in(library, grafts_folder / library.path.name)
        copy = read_binary(copied_file, contents.target)
        if copy:
            patch_binary(copy)

    # With nothing to graft, auditwheel only picks the tag, and a CUDA provider alone would take it ten seconds.
    withheld: set[Path] = set()
    if not grafts:
        withheld = set(contents.binaries) - _binaries_deciding_the_tag(contents.binaries.values())

    arguments = ["repair", "-z", "0", "--disable-isa-ext-check", "--ldpaths", str(grafts_folder)]
    for name in _libraries_to_exclude(graph, grafts, withheld):
        arguments.append(f"--exclude={name}")
    if not grafts:
        arguments += ["--patcher", "none"]

    env = {
        "LD_LIBRARY_PATH": None,
        "AUDITWHEEL_LD_LIBRARY_PATH": None,
        "AUDITWHEEL_PLAT": None,
        "PATH": process.search_path(),
    }
    _reset_platform_tag(WheelTree(contents.root), contents.target.arch)
    return run_on_wheel(contents, _AUDITWHEEL, arguments, env=env, withheld=withheld)


def _libraries_to_exclude(graph: DependencyGraph, grafts: Sequence[Binary], withheld: Collection[Path]) -> list[str]:
    """auditwheel grafts whatever it finds on this machine, so return every library that it must leave alone."""
    contents = graph.contents

    needed: set[str] = set()
    for binary in (*contents.binaries.values(), *grafts):
        needed.update(binary.needed)

    allowed = {library.path.name for library in grafts}
    for link in graph.links:
        if link.found and link.found.path not in withheld:
            allowed.add(link.request.name)

    return sorted(name for name in needed - allowed if not is_standard(contents.target, name))


def _reset_platform_tag(tree: WheelTree, arch: str) -> None:
    """Tag the wheel as plain Linux, so that it ends up with only the manylinux tags that auditwheel confirms."""
    plain_tags = {f"{tag.interpreter}-{tag.abi}-linux_{arch}" for tag in tree.tags}
    set_headers(tree.dist_info / "WHEEL", "Tag", sorted(plain_tags))


def _binaries_deciding_the_tag(binaries: Collection[Binary]) -> set[Path]:
    """Return the smallest binaries that between them need the highest version of each family, such as GLIBC."""
    smallest_first = sorted(binaries, key=lambda binary: binary.path.stat().st_size)

    highest: dict[str, _HighestVersion] = {}
    for binary in smallest_first:
        for symbol_version in _system_symbol_versions(binary):
            family = symbol_version.rstrip("0123456789.")
            version = numbers(symbol_version)
            if family not in highest or version > highest[family].version:
                highest[family] = _HighestVersion(version, needed_by=binary.path)

    if not highest:
        return {smallest_first[0].path}
    return {entry.needed_by for entry in highest.values()}


def _system_symbol_versions(binary: Binary) -> Iterator[str]:
    """Yield the symbol versions, such as GLIBC_2.28, that the binary needs from libraries other than a provider's."""
    for library, symbol_versions in binary.versions_needed.items():
        if not owner_of(library):
            yield from symbol_versions
