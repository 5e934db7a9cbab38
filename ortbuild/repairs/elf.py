"""Repair for Linux: patchelf corrects search paths and the stack, and auditwheel grafts into a wheel and tags it."""

from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.loader import Link
from ortbuild.providers.dependency_graph import DependencyGraph, copies_of, owner_of
from ortbuild.repairs.auditwheel import run_auditwheel
from ortbuild.repairs.patchelf import patch_binary
from ortbuild.repairs.search_path import LibrarySearchPath
from ortbuild.targets.libraries import is_desktop_library


def repair_linux(graph: DependencyGraph, search_path: LibrarySearchPath, scratch: Path) -> Contents:
    # A library that one pass adds or makes reachable may need others in turn.
    while _add_and_patch(graph, search_path):
        graph = graph.rescanned()

    contents = graph.contents
    if contents.wheel and contents.binaries:
        return run_auditwheel(graph, search_path, scratch)
    return contents


def _add_and_patch(graph: DependencyGraph, search_path: LibrarySearchPath) -> bool:
    """Add the missing libraries and point their importers at them. Return whether anything changed."""
    contents = graph.contents

    folders_by_importer: dict[Path, list[Path]] = {}
    for link in graph.unmet:
        library = _find_or_add(link, contents, search_path)
        if library:
            folders_by_importer.setdefault(link.importer.path, []).append(library.parent)

    patched_any = False
    for path, binary in contents.binaries.items():
        patched_any |= patch_binary(binary, library_folders=folders_by_importer.get(path, []))
    return patched_any or len(contents.rescanned().files) != len(contents.files)


def _find_or_add(link: Link, contents: Contents, search_path: LibrarySearchPath) -> Path | None:
    """Return the artifact's copy of the library. If it has none, copy one in under its own name."""
    copies = copies_of(link, contents)
    if copies:
        return copies[0]

    # Adding a library to a wheel is auditwheel's job, but auditwheel renames what it adds.
    must_keep_name = owner_of(link.file_name) is not None or is_desktop_library(link.file_name)
    if contents.wheel and not must_keep_name:
        return None

    library = search_path.find(link.file_name)
    if library is None:
        return None
    return search_path.copy_in(library, _folder_for_added_library(link, contents) / library.path.name)


def _folder_for_added_library(link: Link, contents: Contents) -> Path:
    if contents.wheel:
        distribution, _, _version = contents.wheel.stem.partition("-")
        return contents.root / f"{distribution}.libs"
    if contents.frozen_folder:
        return contents.frozen_folder
    return link.importer.path.parent
