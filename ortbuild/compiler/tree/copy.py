"""Makes a folder hold exactly the given files. Unchanged ones keep their times, so they are not compiled again."""

import filecmp
import shutil
import stat
from collections.abc import Container
from pathlib import Path

from ortbuild.files import files_under, remove
from ortbuild.store import Store

FileMap = dict[Path, Path]
"""Maps each relative path in a copy to the file that it is copied from."""


def map_files(folder: Path, store: Store, skipped_names: Container[str] = (".git",)) -> FileMap:
    """Return the files and links below `folder`. `skipped_names` applies to its top level only."""
    files = []
    for entry in folder.iterdir():
        if entry.name in skipped_names:
            continue
        if entry.is_dir() and not entry.is_symlink():
            files += files_under(entry)
        else:
            files.append(entry)

    # The cache folder may lie inside the user's tree.
    if store.root.is_relative_to(folder):
        files = [file for file in files if not file.is_relative_to(store.root)]
    return {file.relative_to(folder): file for file in files}


def synchronize(files: FileMap, destination: Path, unchanged: Container[Path] = ()) -> None:
    """Copy what differs into `destination`, and delete every other file there. `unchanged` paths are not compared."""
    destination.mkdir(parents=True, exist_ok=True)
    for file in files_under(destination):
        if file.relative_to(destination) not in files:
            file.unlink()

    filecmp.clear_cache()
    for relative, original in files.items():
        if relative in unchanged:
            continue
        copy = destination / relative
        is_same = original.is_file() and copy.is_file() and filecmp.cmp(original, copy, shallow=False)
        if not is_same:
            _replace(copy, original)


def _replace(copy: Path, original: Path) -> None:
    remove(copy)
    copy.parent.mkdir(parents=True, exist_ok=True)

    if original.is_file():
        # A link to a file becomes a file, so that nothing is ever written through it into the user's tree.
        shutil.copyfile(original, copy)
        is_executable = original.stat().st_mode & stat.S_IXUSR
        copy.chmod(0o755 if is_executable else 0o644)
    elif original.is_symlink():
        link_target = original.readlink()
        if link_target.is_absolute():
            link_target = original.resolve()
        copy.symlink_to(link_target)
