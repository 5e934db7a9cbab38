"""The files of an app, under the names that they get in its folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.targets import Target

_IGNORED_NAMES = {"__pycache__", ".git", ".DS_Store"}


class AppFiles:
    """Collects the files, and refuses two that would get the same name on the target."""

    def __init__(self, target: Target, origin: str) -> None:
        self.by_name: dict[str, Path] = {}
        self._origin = origin
        self._ignores_case = target.os != "linux"
        # The keys of these two are in lower case if the target ignores case.
        self._file_at: dict[str, Path] = {}
        self._file_below: dict[str, Path] = {}
        """For each folder, one file that is in it."""

    def add(self, name: str, file: Path) -> None:
        key = name.lower() if self._ignores_case else name
        folders = [parent.as_posix() for parent in Path(key).parents]

        for other in self._files_in_the_way(key, folders):
            if not other.samefile(file):
                raise BadInput(
                    f"{self._origin}: {other} and {file} clash at `{name}` in the bundle.",
                    "Rename one, or give it another place with {from: ..., to: ...}.",
                )

        self.by_name[name] = file
        self._file_at[key] = file
        for folder in folders:
            self._file_below[folder] = file

    def _files_in_the_way(self, key: str, folders: list[str]) -> Iterator[Path]:
        """Yield the files that have this name or the name of one of its folders, or that need it as a folder."""
        for name in (key, *folders):
            if name in self._file_at:
                yield self._file_at[name]
        if key in self._file_below:
            yield self._file_below[key]


def named_files(path: Path, name: str, skipped_folders: Sequence[Path] = ()) -> Iterator[tuple[str, Path]]:
    """Yield a file, or each file of a folder, with the name that it gets when `path` is copied to `name`.

    Those of `skipped_folders` that lie below `path` are left out.
    """
    if not path.is_dir():
        yield name, path
        return

    skipped_below = _below(path, skipped_folders)
    for file in files_under(path):
        relative = file.relative_to(path)
        if not _IGNORED_NAMES.isdisjoint(relative.parts) or not skipped_below.isdisjoint(relative.parents):
            continue
        if not file.exists() or _links_to_ancestor(file, path):
            raise BadInput(f"The link {file} is broken or circular.", "Remove it.")
        yield from named_files(file, f"{name}/{relative.as_posix()}")  # it may be a link to a folder


def _below(folder: Path, paths: Sequence[Path]) -> set[Path]:
    """Return those of the paths that lie strictly below the folder, relative to it."""
    real_folder = folder.resolve()
    real_paths = [path.resolve() for path in paths]
    return {path.relative_to(real_folder) for path in real_paths if real_folder in path.parents}


def _links_to_ancestor(link: Path, folder: Path) -> bool:
    return folder.resolve().is_relative_to(link.resolve())
