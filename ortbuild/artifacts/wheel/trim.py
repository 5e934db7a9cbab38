"""Leaving out the modules that the recipe excludes, and the extra copies of libraries."""

import filecmp
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.layout import module_paths
from ortbuild.binary.needs import linked_names, without_folder
from ortbuild.binary.python_imports import certainly_imported, with_parents
from ortbuild.files import remove
from ortbuild.results import Finding, Report


def exclude_modules(tree: WheelTree, modules: Sequence[str], origin: str) -> Report:
    """Remove those of the modules that belong to ONNX Runtime, and warn of each that the wheel does not have."""
    runtime_modules = [module for module in modules if module.lower().startswith("onnxruntime.")]
    if not runtime_modules:
        return Report()

    findings = list(_broken_by_exclusion(tree, runtime_modules, origin))
    folders = [entry for entry in (tree.root / "onnxruntime").iterdir() if entry.is_dir()]
    subpackages = sorted(f"onnxruntime.{folder.name}" for folder in folders)
    for module in runtime_modules:
        if not module_paths(tree.root, module):
            message = f"`exclude_modules` names {module}, which this wheel does not have."
            fix = yamlfile.suggestion(module, subpackages)
            findings.append(Finding("module-not-found", "warning", origin, message, fix))

    # Nothing is removed before this, because one excluded module may contain another.
    for module in runtime_modules:
        for path in module_paths(tree.root, module):
            remove(path)
    _remove_entry_points(tree, runtime_modules)
    return Report(tuple(findings))


def _broken_by_exclusion(tree: WheelTree, excluded: Sequence[str], origin: str) -> Iterator[Finding]:
    """Warn of each subpackage or module that stays, and that cannot be imported without one that goes."""
    broken: dict[str, str] = {}
    for module in _python_modules(tree):
        if not {*excluded, *broken}.isdisjoint(with_parents(module)):
            continue
        needed = certainly_imported([module], [tree.root])
        needed_and_gone = [name for name in excluded if name in needed and module_paths(tree.root, name)]
        if needed_and_gone:
            broken[module] = needed_and_gone[0]

    for gone in dict.fromkeys(broken.values()):
        importers = [module for module, needed in broken.items() if needed == gone]
        message = f"{gone} is excluded, so these modules stay and cannot be imported: {', '.join(importers)}."
        fix = f"Exclude them too, or take {gone} out of `exclude_modules`."
        yield Finding("import-excluded", "warning", origin, message, fix)


def _python_modules(tree: WheelTree) -> list[str]:
    """Return the names of ONNX Runtime's modules, each package before what is in it."""
    names = []
    for file in (tree.root / "onnxruntime").rglob("*.py"):
        parts = file.relative_to(tree.root).with_suffix("").parts
        names.append(".".join(parts).removesuffix(".__init__"))
    return sorted(names)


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

    A wheel cannot hold symbolic links, so a library with several names arrives as several copies.
    """
    binaries = list(contents.binaries.values())
    linked = linked_names(binaries)

    for binary in binaries:
        original = soname_path(binary)
        if binary.path.name.lower() in linked or binary.path == original:
            continue
        if original.exists() and filecmp.cmp(original, binary.path, shallow=False):
            binary.path.unlink()


def soname_path(binary: Binary) -> Path:
    """Return the path, in the library's own folder, under which other binaries ask for it."""
    if not binary.name:
        return binary.path
    return binary.path.with_name(without_folder(binary.name))
