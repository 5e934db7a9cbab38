"""Restoring the links to libraries that a copy, a zip tool or git has lost."""

import os
from pathlib import Path

from ortbuild.binary.archives.portable_files import make_link
from ortbuild.binary.contents import Contents
from ortbuild.binary.links import BrokenLink
from ortbuild.files import link_or_copy
from ortbuild.progress import log
from ortbuild.providers.dependency_graph import DependencyGraph
from ortbuild.repairs.search_path import LibrarySearchPath


def restore_links(graph: DependencyGraph, search_path: LibrarySearchPath) -> DependencyGraph:
    """Restore each link whose library is in the artifact or on the search path, and return the new graph."""
    # One at a time, since a link may lead through another. Each is tried once, so this ends.
    tried: set[Path] = set()
    while True:
        links = [link for link in graph.broken_links if link.path not in tried]
        if not links:
            return graph

        link = min(links, key=lambda link: link.library is None)
        tried.add(link.path)
        if _restore(link, graph.contents, search_path):
            graph = graph.rescanned()


def _restore(link: BrokenLink, contents: Contents, search_path: LibrarySearchPath) -> bool:
    library = link.library.path if link.library else _add_library(link, search_path)
    if library is None:
        return False
    if library == link.path:
        return True

    log.info("Restoring the link %s", contents.relative(link.path))
    link.path.unlink(missing_ok=True)
    # A wheel cannot hold a link, and on Windows it takes a privilege to make one.
    if contents.wheel or os.name == "nt":
        link_or_copy(library, link.path)
    else:
        make_link(link.path, Path(os.path.relpath(library, link.path.parent)).as_posix())
    return True


def _add_library(link: BrokenLink, search_path: LibrarySearchPath) -> Path | None:
    """Copy the library that a link stands for into the link's folder, and return its path there."""
    names = [link.path.name]
    if link.points_at:
        names.insert(0, Path(link.points_at).name)

    for name in names:
        library = search_path.find(name)
        if library:
            return search_path.copy_in(library, link.path.with_name(library.path.resolve().name))
    return None
