"""Repair for Windows: delvewheel grafts into a wheel, and in a folder each DLL goes where the loader looks.

delvewheel renames DLLs and edits the files that import them, so it never gets to see a signed file.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.archives.wheel import WheelTree, set_headers
from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import Link, is_windows_provider
from ortbuild.binary.needs import linked_names
from ortbuild.providers.dependency_graph import DependencyGraph, copies_of, owner_of
from ortbuild.repairs.search_path import LibrarySearchPath
from ortbuild.repairs.wheel_tools import run_on_wheel
from ortbuild.targets.libraries import is_vc_runtime


def repair_windows(graph: DependencyGraph, search_path: LibrarySearchPath, scratch: Path) -> Contents:
    if _update_vc_runtime(graph.contents, search_path):
        graph = graph.rescanned()
    graph = _add_missing_dlls(graph, search_path)
    contents = graph.contents
    if not contents.wheel:
        return contents

    missing = search_path.grafts_for(graph)
    grafts = [library for library in missing if not library.is_signed]
    if not grafts or any(binary.damage for binary in contents.all_binaries):
        return contents
    contents = _run_delvewheel(contents, grafts, search_path, scratch)

    # A provider cannot reach delvewheel's folder, so it needs copies beside itself. Signed DLLs are added too.
    return _add_missing_dlls(DependencyGraph(contents, graph.providers), search_path).contents


def _update_vc_runtime(contents: Contents, search_path: LibrarySearchPath) -> bool:
    """Replace the artifact's Visual C++ runtime if any of its DLLs is outdated, and return whether one was.

    Any copy may be the one that loads first, so none may be older than the newest toolset or the newest copy.
    """
    binaries = contents.binaries.values()
    copies = [binary for binary in binaries if _is_unmangled_vc_runtime(binary.path.name)]

    toolsets = [binary.msvc_version for binary in binaries if "msvcp140.dll" in map(str.lower, binary.needed)]
    newest = max(toolsets + [copy.version for copy in copies], default=())
    if not any(copy.version and copy.version < newest for copy in copies):
        return False

    for copy in copies:
        replacement = search_path.find(copy.path.name)
        if replacement and replacement.version > copy.version:
            search_path.copy_in(replacement, copy.path)
    return True


def _is_unmangled_vc_runtime(file_name: str) -> bool:
    return is_vc_runtime(file_name) and "-" not in file_name


def _add_missing_dlls(graph: DependencyGraph, search_path: LibrarySearchPath) -> DependencyGraph:
    """Add DLLs, and those that they need in turn, until no more can be added. Return the graph of the result."""
    while True:
        added = [link for link in graph.unmet if _add_dll(link, graph.contents, search_path)]
        if not added:
            return graph
        graph = graph.rescanned()


def _add_dll(link: Link, contents: Contents, search_path: LibrarySearchPath) -> bool:
    """Copy a missing DLL to where the loader looks for it, and return whether that was done."""
    library = _choose_dll(link, contents, search_path)
    if library is None:
        return False

    destination = _folder_for_dll(link.entry, contents) / library.path.name
    if destination.exists():
        return False
    search_path.copy_in(library, destination)
    return True


def _choose_dll(link: Link, contents: Contents, search_path: LibrarySearchPath) -> Binary | None:
    """Return the DLL to copy: usually the artifact's own if it has one, otherwise one from the search path."""
    copies = copies_of(link, contents)
    if not copies:
        library = search_path.find(link.file_name)
        if library is None:
            return None
        # Adding a DLL to a wheel is delvewheel's job, but delvewheel renames what it adds.
        must_keep_name = owner_of(link.file_name) is not None or link.importer.is_signed or library.is_signed
        return library if must_keep_name or not contents.wheel else None

    if is_vc_runtime(link.file_name):  # the artifact's own copy may be outdated
        current = search_path.find(link.file_name)
        if current:
            return current
    return contents.loadable[copies[0]]


def _folder_for_dll(entry: Binary, contents: Contents) -> Path:
    """Return a folder that the loader searches while it loads `entry`."""
    if entry.is_program or is_windows_provider(entry):
        return entry.path.parent
    if contents.frozen_folder:
        return contents.frozen_folder
    if contents.interpreter:
        return contents.interpreter.path.parent
    return entry.path.parent


def _run_delvewheel(
    contents: Contents, grafts: Sequence[Binary], search_path: LibrarySearchPath, scratch: Path
) -> Contents:
    arguments = [
        "repair",
        "--add-path",
        str(search_path.offer(grafts, scratch)),
        "--ignore-existing",
        "--analyze-existing",
        "--with-mangle",  # so that an older copy in another package is not used in place of ours
    ]
    signed = [binary.path for binary in contents.all_binaries if binary.is_signed]
    unsigned = [binary for binary in contents.binaries.values() if not binary.is_signed]
    offered = [*unsigned, *grafts]
    excluded = sorted(linked_names(offered) - {binary.path.name.lower() for binary in offered})
    if excluded:
        arguments += ["--exclude", os.pathsep.join(excluded)]
    contents = run_on_wheel(contents, "delvewheel", arguments, env={"PATH": ""}, withheld=signed)

    # delvewheel records its arguments, which are paths on this machine.
    record = WheelTree(contents.root).dist_info / "DELVEWHEEL"
    set_headers(record, "Arguments", [])
    return contents
