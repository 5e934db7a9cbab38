"""Leaving out what the recipe excludes and what Python never loads."""

import filecmp
import re
from collections.abc import Sequence

from ortbuild import yamlfile
from ortbuild.binary.contents import RUNTIME_LIBRARY, Contents
from ortbuild.binary.layout import module_paths
from ortbuild.binary.wheel import WheelTree
from ortbuild.files import remove
from ortbuild.results import Finding, Report


def exclude_modules(tree: WheelTree, modules: Sequence[str], where: str) -> Report:
    findings = []
    ours = [module for module in modules if module.lower().startswith("onnxruntime.")]
    present = [f"onnxruntime.{entry.name}" for entry in (tree.root / "onnxruntime").iterdir() if entry.is_dir()]
    for module, paths in [(module, module_paths(tree.root, module)) for module in ours]:
        for path in paths:
            remove(path)
        if not paths:
            message = f"`exclude_modules` names {module}, which this wheel does not have."
            fix = yamlfile.suggestion(module, sorted(present))
            findings.append(Finding("module-not-found", "warning", where, message, fix))
    if ours and (entry_points := tree.dist_info / "entry_points.txt").exists():
        # pip would still install a command for a module that is gone.
        gone = rf"^.*=\s*({'|'.join(map(re.escape, ours))})[.:].*\n?"
        text = re.sub(gone, "", entry_points.read_text(encoding="utf-8"), flags=re.MULTILINE)
        entry_points.write_text(text, encoding="utf-8", newline="\n")
    return Report(tuple(findings))


def drop_duplicate_libraries(contents: Contents) -> None:
    """The C library repeats the extension module, and links that a wheel cannot hold become copies."""
    binaries = list(contents.binaries.values())
    needed = {name.rpartition("/")[2].lower() for b in binaries for name in (*b.needed, *b.delayed)}
    for binary in binaries:
        proper = binary.path.with_name((binary.name or binary.path.name).rpartition("/")[2])
        if binary.path.name.lower() in needed:
            continue
        if RUNTIME_LIBRARY.fullmatch(binary.path.name):
            if proper.name.lower() in needed and not proper.exists():  # a custom operator links with it
                binary.path.rename(proper)
            else:
                binary.path.unlink()
        elif proper != binary.path and proper.exists() and filecmp.cmp(proper, binary.path, shallow=False):
            binary.path.unlink()
