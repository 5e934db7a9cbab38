"""What git ignores. The rules are read here, so they also hold in a copy of a checkout, or where git is missing."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from ortbuild import process

_Rules = list[tuple[Path, GitIgnoreSpec]]
"""Each folder with the patterns that start from it, the strongest first."""


class GitIgnore:
    def __init__(self) -> None:
        self._rules: dict[tuple[Path, Path], _Rules] = {}
        self._tracked: dict[Path, set[Path]] = {}

    def ignores(self, path: Path, named_folder: Path) -> bool:
        """`named_folder` is one above the path that the user has asked for. The patterns that ignore it are void."""
        if not any(self._matches(step, named_folder) for step in steps_to(path, named_folder)):
            return False
        top = next((folder for folder in path.parents if _is_top(folder)), None)
        return top is None or path not in self._tracked_in(top)

    def _matches(self, path: Path, named_folder: Path) -> bool:
        for folder, patterns in self._rules_in(path.parent, named_folder):
            is_ignored = patterns.check_file(_as_git_sees_it(path, folder)).include
            if is_ignored is not None:
                return is_ignored
        return False

    def _rules_in(self, folder: Path, named_folder: Path) -> _Rules:
        key = (folder, named_folder)
        if key not in self._rules:
            self._rules[key] = self._read_rules(folder, named_folder)
        return self._rules[key]

    def _read_rules(self, folder: Path, named_folder: Path) -> _Rules:
        files = [folder / ".gitignore"]
        outer_rules: _Rules = []
        if _is_top(folder):
            files = [*_exclude_files(folder), *files]
        elif folder != folder.parent:
            outer_rules = self._rules_in(folder.parent, named_folder)

        patterns = [pattern for file in files for pattern in _patterns_of(file)]
        if folder in named_folder.parents:
            named = _as_git_sees_it(named_folder, folder)
            patterns = [pattern for pattern in patterns if not pattern.match_file(named)]
        return [(folder, GitIgnoreSpec(patterns)), *outer_rules] if patterns else outer_rules

    def _tracked_in(self, top: Path) -> set[Path]:
        """Return the files that git tracks, and their folders. It ignores none of those."""
        if top not in self._tracked:
            files = [Path(name) for name in _git(top, "ls-files", "-z").split("\0") if name]
            self._tracked[top] = {top / path for file in files for path in (file, *file.parents)}
        return self._tracked[top]


def steps_to(path: Path, start: Path) -> list[Path]:
    """Return each folder between `start` and the path, and then the path itself."""
    return [*reversed(path.parents[: path.parents.index(start)]), path]


def _is_top(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _as_git_sees_it(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() + ("/" if path.is_dir() else "")


def _exclude_files(top: Path) -> list[Path]:
    """Return the user's own list of patterns, and the repository's."""
    settings_folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    of_user = _git(top, "config", "--path", "core.excludesFile").strip() or f"{settings_folder}/git/ignore"
    of_repository = _git(top, "rev-parse", "--git-path", "info/exclude").strip() or ".git/info/exclude"
    return [top / of_user, top / of_repository]


def _patterns_of(file: Path) -> list[GitIgnoreSpecPattern]:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError:
        return []

    patterns = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # git too passes over a pattern that makes no sense
            patterns.append(GitIgnoreSpecPattern(line))
    return patterns


def _git(top: Path, *arguments: str) -> str:
    if not process.find_tool("git"):
        return ""
    result = process.run(["git", *arguments], cwd=top, check=False)
    return result.stdout if result.returncode == 0 else ""
