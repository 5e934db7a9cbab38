"""Windows: delvewheel for wheels; in a folder, each DLL goes where the loader looks."""

import os
from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.loader import Link, is_windows_provider
from ortbuild.binary.wheel import WheelTree, set_headers
from ortbuild.providers.dependency_graph import DependencyGraph, copies_of, owner_of
from ortbuild.stages.repair.search_path import LibrarySearchPath
from ortbuild.stages.repair.wheel_tools import run_on_wheel
from ortbuild.targets.libraries import is_vc_runtime


def repair_windows(
    contents: Contents, providers: Sequence[str], search_path: LibrarySearchPath, scratch: Path
) -> Contents:
    graph = _bring_all(_update_vc_runtime(contents, search_path), providers, search_path)
    if graph.contents.wheel and (grafted := _delvewheel(graph, search_path, scratch)):
        graph = _bring_all(grafted, providers, search_path)  # a provider cannot reach delvewheel's folder
    return graph.contents


def _bring_all(contents: Contents, providers: Sequence[str], search_path: LibrarySearchPath) -> DependencyGraph:
    while True:
        graph = DependencyGraph(contents, providers)
        if not [link for link in graph.unmet if _bring(link, contents, search_path)]:
            return graph
        contents = contents.rescanned()


def _update_vc_runtime(contents: Contents, search_path: LibrarySearchPath) -> Contents:
    """Any copy may be the one that loads first, so none may be older than the newest toolset or copy."""
    binaries = contents.binaries.values()
    copies = [binary for binary in binaries if is_vc_runtime(binary.path.name) and "-" not in binary.path.name]
    toolsets = [binary.linker_version for binary in binaries if "msvcp140.dll" in map(str.lower, binary.needed)]
    newest = max([*(version for version in toolsets if version[:1] == (14,)), *(c.version for c in copies)], default=())
    if not any(copy.version and copy.version < newest for copy in copies):
        return contents
    for copy in copies:
        if (current := search_path.find(copy.path.name)) and current.version > copy.version:
            search_path.copy_in(current, copy.path)
    return contents.rescanned()


def _bring(link: Link, contents: Contents, search_path: LibrarySearchPath) -> bool:
    """In a wheel this is delvewheel's job, unless the DLL's name matters."""
    inside = next((contents.loadable[file] for file in copies_of(link, contents)), None)
    if contents.wheel and not (inside or owner_of(link.file_name)):
        return False
    library = (search_path.find(link.file_name) if is_vc_runtime(link.file_name) else None) or inside
    if (library := library or search_path.find(link.file_name)) is None:
        return False
    folder = link.entry.path.parent
    if not (link.entry.is_program or is_windows_provider(link.entry)):
        folder = contents.frozen_folder or (contents.interpreter.path.parent if contents.interpreter else folder)
    if (folder / library.path.name).exists():
        return False
    search_path.copy_in(library, folder / library.path.name)
    return True


def _delvewheel(graph: DependencyGraph, search_path: LibrarySearchPath, scratch: Path) -> Contents | None:
    """None if it was not run."""
    contents = graph.contents
    grafts, offered = search_path.closure(link.wanted.name for link in graph.unmet), scratch / "offered"
    if not grafts or any(binary.damage for binary in contents.all_binaries):
        return None
    for library in grafts:
        search_path.copy_in(library, offered / library.path.name)
    needed = {name.lower() for b in (*contents.binaries.values(), *grafts) for name in (*b.needed, *b.delayed)}
    excluded = needed - {binary.path.name.lower() for binary in (*contents.binaries.values(), *grafts)}
    # Mangled names keep an older copy in another package from standing in for ours.
    arguments = ["repair", "--add-path", str(offered), "--ignore-existing", "--analyze-existing", "--with-mangle"]
    arguments += ["--exclude", os.pathsep.join(sorted(excluded))] if excluded else []
    contents = run_on_wheel(contents, "delvewheel", arguments, {"PATH": ""})
    # Its note of how it was called is all paths of this machine.
    set_headers(WheelTree(contents.root).dist_info / "DELVEWHEEL", "Arguments", [])
    return contents
