"""Installing wheels for an app, without what no running program uses."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ortbuild.artifacts.bundle.pruning.unused_files import is_kept, unused_files
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.layout import VENDORED_FOLDER_SUFFIXES, module_paths
from ortbuild.binary.needs import follow_needs, lookup_name
from ortbuild.files import remove
from ortbuild.providers.dependency_graph import opened_at_run_time, owner_of
from ortbuild.recipe import Bundle
from ortbuild.targets import Target

_EXTENSION_MODULE_SUFFIX = re.compile(r"\.(cpython-.*|abi3\.so|pyd)$")


def install_packages(
    wheels: Sequence[WheelTree], site: Path, bundle: Bundle, dropped: Collection[str], unused: Collection[Path] = ()
) -> None:
    """Install the wheels into the site-packages folder `site`, and remove the `dropped` modules.

    `unused` are more files for the pruning to leave out.
    """
    for wheel in wheels:
        if is_wholly_dropped(wheel, dropped):
            continue
        skipped = unused_files(wheel, bundle.keep) if bundle.prune else set()
        for file in unused:
            if file.is_relative_to(wheel.root) and not is_kept(file.relative_to(wheel.root), bundle.keep):
                skipped.add(file)
        wheel.install_into(site, skipped)

    for module in dropped:
        for path in module_paths(site, module):
            remove(path)


def is_wholly_dropped(wheel: WheelTree, dropped: Collection[str]) -> bool:
    """Tell whether none of a wheel's modules stays. Its vendored libraries then serve nothing."""
    if not any(module_paths(wheel.root, module) for module in dropped if "." not in module):
        return False
    top_names = [entry.name for entry in wheel.root.iterdir()]
    code = [name for name in top_names if not name.endswith((*VENDORED_FOLDER_SUFFIXES, ".dist-info"))]
    return all(name.partition(".")[0] in dropped for name in code)


def drop_unreached_libraries(site: Path, target: Target, bundle: Bundle) -> None:
    """Remove the libraries for other systems, and the vendored ones that only a dropped module linked with.

    A library outside the folders of vendored ones stays, since it may be opened by name.
    """
    contents = Contents(site, site.name, target)
    # Some packages ship a library for every system. An extension module for another one is left for the audit.
    for binary in contents.all_binaries:
        is_foreign = binary.path not in contents.binaries
        if is_foreign and not _EXTENSION_MODULE_SUFFIX.search(binary.path.name):
            binary.path.unlink()

    binaries = list(contents.binaries.values())
    candidates = _removable_libraries(binaries, site, bundle.keep)
    for library in _unreached(candidates, binaries):
        library.path.unlink()


def _removable_libraries(binaries: Sequence[Binary], site: Path, keep_patterns: Sequence[str]) -> dict[str, Binary]:
    """Return the vendored libraries that can go if nothing links with them, by their name in lower case."""
    vendored = {}
    for binary in binaries:
        if not binary.path.parent.name.endswith(VENDORED_FOLDER_SUFFIXES):
            continue
        if owner_of(binary.path.name) or is_kept(binary.path.relative_to(site), keep_patterns):
            continue
        vendored[binary.path.name.lower()] = binary

    vendored_paths = {library.path for library in vendored.values()}
    linked_names: set[str] = set()
    for binary in binaries:
        if binary.path not in vendored_paths:
            linked_names.update(lookup_name(name) for name in binary.needed)

    # If no extension module links with any library of a folder, the package loads them through ctypes.
    linked_folders = {library.path.parent for name, library in vendored.items() if name in linked_names}
    return {name: library for name, library in vendored.items() if library.path.parent in linked_folders}


def _unreached(candidates: dict[str, Binary], binaries: Sequence[Binary]) -> list[Binary]:
    """Return the candidates that none of the other binaries loads, directly or through another library."""
    others = [binary for binary in binaries if binary.path.name.lower() not in candidates]
    names = [name for binary in others for name in _may_load(binary)]
    needs = follow_needs(names, lambda name: candidates.get(lookup_name(name)), asks_for=_may_load)
    reached = {library.path for library in needs.libraries}
    return [library for library in candidates.values() if library.path not in reached]


def _may_load(binary: Binary) -> list[str]:
    return [*binary.needed, *binary.delayed, *(request.name for request in opened_at_run_time(binary))]
