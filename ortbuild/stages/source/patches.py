"""The recipe's patches, applied to copies only."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.archive import safe_parts
from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.inputs.locations import Tree

_FIX = "Make it against this version of the tree, with `git diff` or `diff -u` from its top folder."


def patch_tool() -> str:
    git_for_windows = Path(os.environ.get("PROGRAMFILES", ""), "Git", "usr", "bin", "patch.exe")
    if found := process.find_tool("patch", str(git_for_windows)):
        return found
    # Without it, ORT's CMake silently leaves its dependencies unpatched.
    raise MissingPrerequisiteError("patch is not installed.", "Install the `patch` package, or Git for Windows.")


def patched_copy(tree: Tree, patches: Sequence[Path], also: Sequence[Path], folder: Path) -> Path:
    """Fill `folder` with the patched files, the overlay, and `also`. A file that a patch deletes is absent."""
    for relative in {*also, *(path for patch in patches for path in touched_by(patch))}:
        if (tree.folder / relative).is_file():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tree.folder / relative, folder / relative)
    if tree.overlay:
        shutil.copytree(tree.overlay, folder, dirs_exist_ok=True)
    for patch in patches:
        options = ["-p1", "--forward", "--batch", "--no-backup-if-mismatch"]
        result = process.run([patch_tool(), *options], cwd=folder, stdin=_text(patch), check=False)
        if result.returncode:
            raise BadInput(f"{patch} does not apply:\n{process.last_lines(result.stdout + result.stderr)}", _FIX)
    return folder


def touched_by(patch: Path) -> set[Path]:
    text = _text(patch)
    names = [name for pair in re.findall(r"^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+)", text, re.M) for name in pair]
    names += [f"a/{name}" for name in re.findall(r"^(?:rename|copy) (?:from|to) (.+)", text, re.M)]
    parts = [safe_parts(name.strip('"').partition("/")[2]) for name in names if name != "/dev/null"]
    if not parts or not all(parts):
        raise BadInput(f"{patch} is not a unified diff of files inside the tree.", _FIX)
    return {Path(*path) for path in parts if path}


def _text(patch: Path) -> str:
    return patch.read_text(encoding="utf-8-sig", errors="replace")
