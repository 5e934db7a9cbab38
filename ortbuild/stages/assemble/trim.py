"""Leaving out the modules that the recipe excludes, and the libraries that Python never loads."""

import filecmp
import re
from collections.abc import Sequence
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.binary.contents import RUNTIME_LIBRARY, Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.layout import module_paths
from ortbuild.binary.wheel import WheelTree
from ortbuild.files import remove
from ortbuild.results import Finding, Report


def exclude_modules(tree: WheelTree, modules: Sequence[str], origin: str) -> Report:
    """Remove those of the modules that belong to ONNX Runtime, and warn of each that the wheel does not have."""
    runtime_modules = [module for module in modules if module.lower().startswith("onnxruntime.")]
    # Look everything up before removing anything, because one excluded module may contain another.
    subpackages = _subpackages(tree)
    paths_by_module = {module: module_paths(tree.root, module) for module in runtime_modules}

    findings = []
    for module in runtime_modules:
        paths = paths_by_module[module]
        for path in paths:
            remove(path)
        if not paths:
            message = f"`exclude_modules` names {module}, which this wheel does not have."
            fix = yamlfile.suggestion(module, subpackages)
            findings.append(Finding("module-not-found", "warning", origin, message, fix))

    if runtime_modules:
        _remove_entry_points(tree, runtime_modules)
    return Report(tuple(findings))


def _subpackages(tree: WheelTree) -> list[str]:
    package = tree.root / "onnxruntime"
    return sorted(f"onnxruntime.{entry.name}" for entry in package.iterdir() if entry.is_dir())


def _remove_entry_points(tree: WheelTree, modules: Sequence[str]) -> None:
    """Keep pip from installing commands that start one of the removed modules."""
    entry_points = tree.dist_info / "entry_points.txt"
    if not entry_points.exists():
        return
    any_module = "|".join(re.escape(module) for module in modules)
    line_of_removed_module = re.compile(rf"^.*=\s*({any_module})[.:].*\n?", re.MULTILINE)

    text = entry_points.read_text(encoding="utf-8")
    entry_points.write_text(line_of_removed_module.sub("", text), encoding="utf-8", newline="\n")


def drop_duplicate_libraries(contents: Contents) -> None:
    """Remove the libraries that repeat another one and that nothing links with.

    The C library has the same code as the extension module. And since a wheel cannot hold symbolic links, a library
    with several names arrives as several copies.
    """
    binaries = list(contents.binaries.values())
    linked_names = _linked_names(binaries)

    for binary in binaries:
        if binary.path.name.lower() in linked_names:
            continue
        soname_path = _soname_path(binary)

        if RUNTIME_LIBRARY.fullmatch(binary.path.name):
            if soname_path.name.lower() in linked_names and not soname_path.exists():
                binary.path.rename(soname_path)  # a custom operator library links with it
            else:
                binary.path.unlink()
        elif _is_copy_of(binary.path, soname_path):
            binary.path.unlink()


def _linked_names(binaries: Sequence[Binary]) -> set[str]:
    """Return the file name, in lower case, of every library that one of the binaries links with."""
    names = set()
    for binary in binaries:
        for library in (*binary.needed, *binary.delayed):
            names.add(_file_name(library).lower())
    return names


def _soname_path(binary: Binary) -> Path:
    """Return the path, in the library's own folder, under which other binaries ask for it."""
    if not binary.name:
        return binary.path
    return binary.path.with_name(_file_name(binary.name))


def _file_name(library: str) -> str:
    """Return a library's name without the folder that Mach-O puts before it, such as `@rpath/`."""
    return library.rpartition("/")[2]


def _is_copy_of(file: Path, original: Path) -> bool:
    if file == original or not original.exists():
        return False
    return filecmp.cmp(original, file, shallow=False)
