"""The files of an app, under the names that they get in its folder."""

import filecmp
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ortbuild.binary.contents import is_library_name
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs.own_files.sweep import Sweep
from ortbuild.models.info import ModelInfo
from ortbuild.recipe import Bundle
from ortbuild.targets import Target

HOW_TO_SHIP = "If it is meant for everyone who gets the app, name it exactly in `bundle.files`."

# Lists of checksums have a name on each line, in UTF-8. Python reads other bytes as surrogates.
_FOR_NO_LIST = re.compile(r"[\n\r\ud800-\udfff]")


class AppFiles:
    """Collects the files. It refuses a name that the bundle cannot hold, and two files that would get the same."""

    def __init__(self, target: Target, origin: str, *, is_image: bool) -> None:
        self.by_name: dict[str, Path] = {}
        self._origin = origin
        self._platform = target.platform
        self._is_image = is_image
        # The keys of these two are in lower case if the target ignores case.
        self._file_at: dict[str, Path] = {}
        self._file_below: dict[str, Path] = {}
        """For each folder, one file that is in it."""

    def add(self, files: Iterable[tuple[str, Path]]) -> None:
        for name, file in files:
            self._add(name, file)

    def _add(self, name: str, file: Path) -> None:
        problem = self._problem_with(name)
        if problem:
            raise BadInput(f"{self._origin}: {str(file)!r} cannot go into the bundle: {problem}.", "Rename it.")
        if name in self.by_name and filecmp.cmp(self.by_name[name], file, shallow=False):
            return

        key = name.lower() if self._platform.ignores_case else name
        folders = [parent.as_posix() for parent in Path(key).parents]

        # Another file may have this name or the name of one of its folders, or need it as a folder.
        in_the_way = [self._file_at.get(place) for place in (key, *folders)]
        for other in (*in_the_way, self._file_below.get(key)):
            if other and not other.samefile(file):
                raise BadInput(
                    f"{self._origin}: {other} and {file} clash at `{name}` in the bundle.",
                    "Rename one, or give it another place with {from: ..., to: ...}.",
                )

        self.by_name[name] = file
        self._file_at[key] = file
        self._file_below |= dict.fromkeys(folders, file)

    def _problem_with(self, name: str) -> str | None:
        if _FOR_NO_LIST.search(name):
            return "its name has a line break, or is not UTF-8"
        forbidden = self._platform.forbidden_names
        if forbidden and forbidden.search(name):
            return f"{self._platform.title} allows no such name"
        if self._is_image and "/.wh." in f"/{name}":
            return "in an image, a name that starts with `.wh.` stands for a deleted file"
        return None


def named_paths(bundle: Bundle, models: Sequence[ModelInfo]) -> list[Path]:
    """Return the files and folders that the recipe asks for by name, and so ships whatever git says of them."""
    named = [bundle.entry.folder, *(file for model in models for file in model.files.values())]
    if bundle.entry.script:
        named.append(bundle.entry.script)
    named += [match.named for copy in (*bundle.files, *bundle.binaries) for match in copy.origin]

    # Libraries are built, so git ignores them as a rule.
    for path in (match.path for copy in bundle.binaries for match in copy.origin):
        files = files_under(path) if path.is_dir() else [path]
        named += [file for file in files if is_library_name(file.name)]
    return named


def is_own_folder(path: Path, own_folders: Sequence[Path]) -> bool:
    """Tell whether ortbuild writes to this folder. With `files: .`, each bundle would otherwise hold earlier ones."""
    return path.is_dir() and any(folder.exists() and folder.samefile(path) for folder in own_folders)


def listed_files(bundle: Bundle, sweep: Sweep) -> Iterator[tuple[str, Path]]:
    """Yield each file of `bundle.files` and `bundle.binaries`, with its name in the app's folder."""
    for copy in (*bundle.files, *bundle.binaries):
        destination = copy.to or "."
        is_folder = destination == "." or destination.endswith("/") or len(copy.origin) > 1
        for match in copy.origin:
            name = Path(destination, match.name) if is_folder else Path(destination)
            yield from files_as(name, match.path, sweep)


def files_as(name: Path, path: Path, sweep: Sweep) -> Iterator[tuple[str, Path]]:
    """Yield a file, or each file of a folder, with the name that it gets when `path` is copied to `name`."""
    for file in sweep.files_of(path):
        yield (name / file.relative_to(path)).as_posix(), file
