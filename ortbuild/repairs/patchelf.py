"""Patching one ELF binary: its stack, its search path, and the names of the libraries that it needs."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import expand_origin, installed_path
from ortbuild.files import replacing

# patchelf holds a file in memory twice, so the RUNPATH of a larger one is set without it where that is possible.
_LARGEST_FOR_PATCHELF = 128 * 2**20

_Edit = list[str]
"""The options for one call of patchelf."""


def patch_binary(binary: Binary, library_folders: Sequence[Path] = ()) -> bool:
    """Make the binary loadable wherever the artifact is put, and return whether it had to change.

    This clears an executable stack, drops the search paths that do not move with the binary, and adds
    `library_folders` to those that remain.
    """
    if binary.damage:
        return False

    edits: list[_Edit] = []
    if binary.executable_stack and not binary.is_program:
        edits.append(["--clear-execstack"])

    search_path_edit = _search_path_edit(binary, library_folders)
    if search_path_edit:
        edits.append(search_path_edit)

    for name in binary.needed:
        if name.startswith("/"):  # the library's path on the machine that built the binary
            edits.append(["--replace-needed", name, Path(name).name])

    if not edits:
        return False
    _apply_edits(binary.path, edits)
    return True


def _search_path_edit(binary: Binary, library_folders: Sequence[Path]) -> _Edit | None:
    old_entries = binary.rpath if binary.runpath is None else binary.runpath
    kept = [entry for entry in old_entries if expand_origin(entry, binary)]
    added = [_relative_to_origin(folder, binary) for folder in library_folders]
    new_entries = list(dict.fromkeys(kept + added))

    if set(new_entries) == set(old_entries):
        return None
    if not new_entries:
        return ["--remove-rpath"]

    edit = ["--set-rpath", ":".join(new_entries)]
    if binary.rpath and binary.runpath is None:
        # patchelf would turn the RPATH into a RUNPATH, which the libraries that this one loads do not inherit.
        return ["--force-rpath", *edit]
    return edit


def _relative_to_origin(folder: Path, binary: Binary) -> str:
    relative = os.path.relpath(installed_path(folder), installed_path(binary.path).parent).replace(os.sep, "/")
    return "$ORIGIN" if relative == "." else f"$ORIGIN/{relative}"


def _apply_edits(file: Path, edits: Sequence[_Edit]) -> None:
    # Edit a copy, because the file may be a hard link into the store.
    with replacing(file) as draft:
        shutil.copyfile(file, draft)
        for edit in edits:
            if not _apply_without_patchelf(draft, edit):
                advice = f"{file.name} needs it. Install patchelf 0.19 or later, or build on Linux."
                process.run([process.require_tool("patchelf", advice), *edit, draft])
        shutil.copymode(file, draft)


def _apply_without_patchelf(file: Path, edit: _Edit) -> bool:
    """Return False if the edit is left to patchelf."""
    from ortbuild.binary.elf.in_place import clear_executable_stack, shorten_search_path  # pyelftools is slow to import
    from ortbuild.binary.elf.runpath import set_runpath

    match edit:
        case ["--clear-execstack"]:
            return clear_executable_stack(file)
        case ["--remove-rpath"]:
            return shorten_search_path(file, "")
        case [*options, "--set-rpath", search_path]:
            if shorten_search_path(file, search_path):
                return True
            is_for_us = file.stat().st_size > _LARGEST_FOR_PATCHELF or not process.find_tool("patchelf")
            return is_for_us and set_runpath(file, search_path, as_rpath=bool(options))
        case _:
            return False
