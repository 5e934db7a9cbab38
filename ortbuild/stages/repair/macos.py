"""macOS: libraries that the artifact has are made reachable anywhere; adding one takes delocate, and a Mac."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import Contents
from ortbuild.binary.loader import Link
from ortbuild.binary.macho_edit import rename_dependency
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.providers.dependency_graph import DependencyGraph, copies_of
from ortbuild.stages.repair.search_path import LibrarySearchPath
from ortbuild.stages.repair.wheel_tools import run_on_wheel
from ortbuild.targets import host


def repair_macos(
    contents: Contents, providers: Sequence[str], search_path: LibrarySearchPath, scratch: Path
) -> Contents:
    while [link for link in DependencyGraph(contents, providers).unmet if _point_at_own_copy(link, contents)]:
        contents = contents.rescanned()
    unmet = DependencyGraph(contents, providers).unmet
    grafts, offered = search_path.closure(link.wanted.name for link in unmet), scratch / "offered"
    if not grafts:
        return contents
    if host().os != "macos":
        raise MissingPrerequisiteError(
            f"Adding {grafts[0].path.name} to {contents.name} needs Apple's install_name_tool and codesign.",
            "Run this on a Mac.",
        )
    for library in grafts:
        search_path.copy_in(library, offered / library.path.name)
    refused = {link.file_name for link in unmet} - {library.path.name for library in grafts}
    arguments = ["--ignore-missing-dependencies", *(f"--exclude={name}" for name in sorted(refused))]
    env = {"DYLD_LIBRARY_PATH": str(offered)}
    if contents.wheel:
        return run_on_wheel(contents, "delocate.cmd.delocate_wheel", arguments, env)
    process.run([sys.executable, "-m", "delocate.cmd.delocate_path", *arguments, contents.root], env=env)
    return contents.rescanned()


def _point_at_own_copy(link: Link, contents: Contents) -> bool:
    """conda-forge's ncurses, for one, names its neighbour by the path where it was built."""
    if not (copies := copies_of(link, contents)):
        return False
    name = f"@loader_path/{Path(os.path.relpath(copies[0], link.importer.path.parent)).as_posix()}"
    return name != link.wanted.name and rename_dependency(link.importer.path, link.wanted.name, name)
