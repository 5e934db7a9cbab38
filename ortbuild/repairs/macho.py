"""Repair for macOS. Any machine can make the artifact's own libraries reachable; adding one takes delocate on a Mac."""

import os
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import Link
from ortbuild.binary.macho.edit import rename_dependency
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.providers.dependency_graph import DependencyGraph, copies_of
from ortbuild.repairs.search_path import LibrarySearchPath
from ortbuild.repairs.wheel_tools import run_on_wheel
from ortbuild.targets import host


def repair_macos(graph: DependencyGraph, search_path: LibrarySearchPath, scratch: Path) -> Contents:
    # A library that one pass makes reachable may need others in turn.
    while _point_at_bundled_copies(graph):
        graph = graph.rescanned()
    contents = graph.contents

    grafts = search_path.grafts_for(graph)
    if not grafts:
        return contents
    if host().os != "macos":
        raise MissingPrerequisiteError(
            f"Adding {grafts[0].path.name} to {contents.name} needs Apple's install_name_tool and codesign.",
            "Run this on a Mac.",
        )
    return _run_delocate(graph, grafts, search_path, scratch)


def _point_at_bundled_copies(graph: DependencyGraph) -> bool:
    """Point each importer at the artifact's copy of a library that it misses. Return whether anything changed."""
    changed = [link for link in graph.unmet if _point_at_bundled_copy(link, graph.contents)]
    return bool(changed)


def _point_at_bundled_copy(link: Link, contents: Contents) -> bool:
    """conda-forge's ncurses is one library that needs this: it names its neighbour by the path where it was built."""
    copies = copies_of(link, contents)
    if not copies:
        return False

    relative_path = Path(os.path.relpath(copies[0], link.importer.path.parent))
    new_name = f"@loader_path/{relative_path.as_posix()}"
    if new_name == link.request.name:
        return False
    return rename_dependency(link.importer.path, link.request.name, new_name)


def _run_delocate(
    graph: DependencyGraph, grafts: Sequence[Binary], search_path: LibrarySearchPath, scratch: Path
) -> Contents:
    contents = graph.contents
    excluded = {link.file_name for link in graph.unmet} - {library.path.name for library in grafts}
    arguments = ["--ignore-missing-dependencies", *(f"--exclude={name}" for name in sorted(excluded))]

    env = {"DYLD_LIBRARY_PATH": str(search_path.offer(grafts, scratch))}
    if contents.wheel:
        return run_on_wheel(contents, "delocate.cmd.delocate_wheel", arguments, env=env)
    process.run([*process.python_module("delocate.cmd.delocate_path"), *arguments, contents.root], env=env)
    return contents.rescanned()
