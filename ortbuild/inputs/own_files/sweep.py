"""Taking the user's files by folder or by pattern, without those that must not leave this machine."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.inputs.own_files.credentials import holds_credentials
from ortbuild.inputs.own_files.git_ignore import GitIgnore, steps_to
from ortbuild.recipe.paths import is_generated
from ortbuild.results import Finding

IGNORED = "git ignores it"
CREDENTIALS = "it seems to hold a key or credentials"
_GENERATED = "it is an environment, or the output of a build"
_NOT_A_FILE = "it is a socket, a pipe or a device"
_CLUTTER = ("__pycache__", ".git", ".DS_Store")


class Sweep:
    """Decides which files are taken, and remembers why the others are not.

    A path in `named` is always taken, since the user has asked for it. What lies in a named folder is still judged.
    `is_skipped` tells which paths are passed over without a word, such as ortbuild's own output.
    """

    def __init__(
        self,
        named: Iterable[Path],
        is_skipped: Callable[[Path], bool] = lambda path: False,
        reasons: Collection[str] = (IGNORED, CREDENTIALS),
    ) -> None:
        self.left_out: dict[Path, str] = {}
        self._taken: set[Path] = set()
        self._named = set(named)
        self._above_named = {folder for path in self._named for folder in path.parents}
        self._is_skipped = is_skipped
        self._reasons = reasons
        self._git = GitIgnore()

    def files_of(self, path: Path) -> Iterator[Path]:
        """Yield a file, or the files of a folder, as far as they are taken. Links are followed."""
        if not self.takes(path):
            return
        if not path.is_dir():
            yield path
            return
        if any(folder.samefile(path) for folder in path.parents):
            raise BadInput(f"The link {path} is circular.", "Remove it.")
        for entry in sorted(path.iterdir()):
            yield from self.files_of(entry)

    def takes(self, path: Path) -> bool:
        """Judge the path and each folder on the way to it, since a pattern may reach into any of them."""
        if path in self._named:
            return True
        named_folder = next(folder for folder in path.parents if folder in self._named)
        for step in steps_to(path, named_folder):
            if step in self._taken:
                continue
            if step.name in _CLUTTER or self._is_skipped(step):
                return False
            reason = self.left_out.get(step) or self._reason_against(step, named_folder)
            if not reason:
                self._taken.add(step)
                continue
            if step not in self._above_named:
                self.left_out[step] = reason
                return False
            if path not in self._above_named:  # the folder is entered only for what is named in it
                self.left_out[path] = reason
                return False
        return True

    def _reason_against(self, path: Path, named_folder: Path) -> str | None:
        if is_generated(path):
            return _GENERATED
        if IGNORED in self._reasons and self._git.ignores(path, named_folder):
            return IGNORED
        if not os.access(path, os.R_OK):
            raise BadInput(f"{path} cannot be read, or is a broken link.", "Remove it, or add it to .gitignore.")
        if not path.is_file() and not path.is_dir():
            return _NOT_A_FILE
        if CREDENTIALS in self._reasons and holds_credentials(path):
            return CREDENTIALS
        return self._reason_against_target(path) if path.is_symlink() else None

    def _reason_against_target(self, link: Path) -> str | None:
        """A link is shipped as the file that it leads to, whose name or place may tell more than its own."""
        target = link.resolve()
        if target in self._named or target in link.parents:
            return None
        shared_folder = next((folder for folder in target.parents if folder in link.parents), target.parent)
        if any(holds_credentials(step) for step in steps_to(target, shared_folder)):
            return CREDENTIALS
        return IGNORED if IGNORED in self._reasons and self._git.ignores(target, shared_folder) else None

    def findings(self, folder: Path, fix: str) -> list[Finding]:
        """Return a note for each path that was left out. It is relative to `folder`, and so the same everywhere."""
        return [left_out(_relative(path, folder), reason, fix) for path, reason in sorted(self.left_out.items())]


def left_out(name: str, reason: str, fix: str) -> Finding:
    return Finding("file-left-out", "note", name, f"Left out, since {reason}.", fix)


def _relative(path: Path, folder: Path) -> str:
    try:
        name = Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # it is on another drive
        name = path.name
    printable = name.encode(errors="replace").decode()
    return f"{printable}/" if path.is_dir() else printable
