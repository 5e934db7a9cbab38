"""Unpacking untrusted archives. Nothing is ever written outside the destination."""

import errno
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ortbuild.binary.archives.members import DAMAGE_ERRORS, Member, RefusedArchiveError, read_members
from ortbuild.binary.archives.portable_files import (
    HAS_UNIX_FILES,
    fill_link,
    looks_like_a_program,
    make_link,
    with_case_mark,
)
from ortbuild.errors import BadInput

_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:")


def unpack(archive: Path, destination: Path, *, name: str | None = None, as_root: bool = False) -> None:
    """Unpack a zip, wheel, tar, .deb or .conda. Give its file `name` if the path does not end in it.

    With `as_root`, the destination is a system root: packages may overwrite one another's files, and absolute links
    are made to point into it.
    """
    name = name or archive.name
    destination.mkdir(parents=True, exist_ok=True)
    is_package = as_root or name.lower().endswith(".whl")
    extractor = _Extractor(destination.resolve(), as_root, keeps_modes=not is_package)
    try:
        with archive.open("rb") as stream:
            extractor.extract_all(read_members(stream, name))
    except RefusedArchiveError as error:
        raise BadInput(f"{name} is refused: {error}.", "Make the archive again without that.") from error
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        message = f"{name} is refused: a name stands for both a file and a folder."
        raise BadInput(message, "Make the archive again.") from error
    except DAMAGE_ERRORS as error:
        if _is_system_failure(error):
            raise
        message = f"{name} is truncated, damaged or not an archive: {_describe_damage(error)}."
        raise BadInput(message, "Download or build it again.") from error


def _is_system_failure(error: Exception) -> bool:
    """gzip and bz2 report damage as an OSError without an error number. A full disk has one."""
    return isinstance(error, OSError) and error.errno not in (None, errno.EINVAL, errno.ENAMETOOLONG)


def _describe_damage(error: Exception) -> str:
    lines = str(error).splitlines()
    return lines[0].rstrip(":") if lines else "it ends early"


def sole_folder(folder: Path) -> Path:
    """Return the single top-level folder of an unpacked archive, or `folder` itself if there is none."""
    entries = list(folder.iterdir())
    if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink():
        return entries[0]
    return folder


def safe_parts(name: str) -> tuple[str, ...] | None:
    """Return the parts of a relative path, or None if it could lead out of its folder on any system."""
    as_on_windows = name.replace("\\", "/")
    if _ABSOLUTE_PATH.match(as_on_windows) or ".." in as_on_windows.split("/") or "\0" in name:
        return None
    if os.name == "nt" and (":" in name or "\\" in name):
        return None
    return PurePosixPath(name).parts


def _ignores_case(folder: Path) -> bool:
    other_spelling = Path(str(folder).swapcase())
    return other_spelling.exists() and other_spelling.samefile(folder)


class _Extractor:
    """Writes the members of one archive below `root`, and refuses any that would reach outside it."""

    def __init__(self, root: Path, as_root: bool, *, keeps_modes: bool) -> None:
        self._root = root
        self._as_root = as_root
        self._checked_folders = {root}
        self._keeps_modes = keeps_modes
        self._ignores_case = _ignores_case(root)
        self._spellings: dict[tuple[Path, str], list[str]] = {}
        self._files: set[Path] = set()
        self._symlinks: dict[Path, Member] = {}

    def extract_all(self, members: Iterable[Member]) -> None:
        for member in members:
            self._extract(member)

        # Links are made last, so that no member is written through one.
        for path, member in self._symlinks.items():
            self._make_symlink(path, member.link_target)
        self._refuse_escaping_symlinks()
        if not HAS_UNIX_FILES:
            for path in self._symlinks:  # a link may have come before the link that it leads to
                fill_link(path)

    def _extract(self, member: Member) -> None:
        path = self._prepare_path(member.name)
        if member.kind == "folder":
            path.mkdir(exist_ok=True)
            return
        if member.kind == "special":
            raise RefusedArchiveError(f"the member {member.name!r} is a device or a pipe")
        if path in self._files or path in self._symlinks:
            raise RefusedArchiveError(f"it holds {member.name!r} twice")

        if member.kind == "symlink":
            self._symlinks[path] = member
        else:
            self._write_file(path, member)
            self._files.add(path)

    def _prepare_path(self, name: str) -> Path:
        """Return the path for a member's name, once its parent folder is checked and exists."""
        parts = safe_parts(name)
        if parts is None:
            raise RefusedArchiveError(f"the member {name!r} leads outside it")

        path = self._place_of(parts)
        folder = path.parent
        if parts and folder not in self._checked_folders:
            if not self._stays_inside(folder):
                raise RefusedArchiveError(f"the member {name!r} leads outside it through a link")
            folder.mkdir(parents=True, exist_ok=True)
            self._checked_folders.add(folder)
        return path

    def _place_of(self, parts: tuple[str, ...]) -> Path:
        if not self._ignores_case:
            return self._root.joinpath(*parts)
        path = self._root
        for part in parts:
            spellings = self._spellings.setdefault((path, part.lower()), [])
            if part not in spellings:
                spellings.append(part)
            path /= with_case_mark(part, spellings.index(part))
        return path

    def _stays_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._root)

    def _write_file(self, path: Path, member: Member) -> None:
        if self._as_root:
            path.unlink(missing_ok=True)

        if member.kind == "hardlink":
            original = self._prepare_path(member.link_target)
            if original not in self._files:
                raise RefusedArchiveError(f"the hard link {member.name!r} points at no earlier member")
            shutil.copy(original, path)
            return

        with path.open("wb") as sink:
            sink.writelines(member.chunks)
        # In a package, the run bit follows from the content alone, so that a Windows host comes to the same.
        is_executable = member.is_executable and (self._keeps_modes or looks_like_a_program(path))
        path.chmod(0o755 if is_executable else 0o644)

    def _make_symlink(self, path: Path, link_target: str) -> None:
        if self._as_root:
            if path.is_dir() and not path.is_symlink():
                return
            path.unlink(missing_ok=True)
            if link_target.startswith("/"):
                inside_root = self._root / link_target.lstrip("/")
                link_target = os.path.relpath(inside_root, os.path.realpath(path.parent)).replace(os.sep, "/")
        if not HAS_UNIX_FILES and not Path(os.path.normpath(path.parent / link_target)).is_relative_to(self._root):
            raise RefusedArchiveError(f"the link {path.name!r} points outside it, at {link_target!r}")
        make_link(path, link_target)

    def _refuse_escaping_symlinks(self) -> None:
        """This runs when all links exist, since a chain of harmless-looking links can lead outside."""
        escaping = [path for path in self._symlinks if not self._stays_inside(path)]
        if not escaping:
            return
        for path in escaping:
            path.unlink()
        first = self._symlinks[escaping[0]]
        raise RefusedArchiveError(f"the link {first.name!r} points outside it, at {first.link_target!r}")
