"""What an archive can say and a Windows disk cannot hold: run bits, links, and names that differ only in case.

All three are kept in forms that every file system has, and turned back when an archive is written.
"""

import os
import re
import stat
from pathlib import Path

from ortbuild.files import files_under, link_or_copy

HAS_UNIX_FILES = os.name != "nt"
"""Windows needs a privilege to make a link, and has no run bit."""

_LINK_SUFFIX = ".ortbuild-link"
_CASE_SUFFIX = re.compile(r"\.ortbuild-case\d+(?=/|$)")
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_WINDOWS_PROGRAM_SUFFIXES = (".exe", ".dll", ".pyd")


def looks_like_a_program(file: Path) -> bool:
    if file.suffix.lower() in _WINDOWS_PROGRAM_SUFFIXES:
        return True
    with file.open("rb", buffering=0) as stream:
        return stream.read(4).startswith(_PROGRAM_STARTS)


def mode_of(file: Path) -> int:
    """Return the mode for an archive. A binary or a script may be run, whichever system has unpacked it."""
    if file.is_symlink():
        return 0o755
    has_run_bit = HAS_UNIX_FILES and file.stat().st_mode & stat.S_IXUSR
    return 0o755 if has_run_bit or looks_like_a_program(file) else 0o644


def make_link(link: Path, target: str) -> None:
    """Without real links, write a note with the target. `fill_link` then makes the link readable."""
    if HAS_UNIX_FILES:
        link.symlink_to(target)
    else:
        _note_of(link).write_text(target, encoding="utf-8")
        fill_link(link)


def fill_link(link: Path, depth: int = 40) -> None:
    """Put the content of the file that a noted link leads to in the link's place, if that file is there."""
    target = link_target(link)
    if target is None or link.exists() or not depth:
        return
    original = Path(os.path.normpath(link.parent / target))
    fill_link(original, depth - 1)
    if original.is_file():
        link_or_copy(original, link)


def link_target(file: Path) -> str | None:
    if file.is_symlink():
        return file.readlink().as_posix()
    if not HAS_UNIX_FILES and _note_of(file).is_file():
        return _note_of(file).read_text(encoding="utf-8")
    return None


def is_link_note(file: Path) -> bool:
    return not HAS_UNIX_FILES and file.name.endswith(_LINK_SUFFIX)


def members_of(folder: Path) -> list[Path]:
    """Return what an archive of the folder holds, in the order of its names."""
    members = {
        file.with_name(file.name.removesuffix(_LINK_SUFFIX)) if is_link_note(file) else file: None
        for file in files_under(folder)
    }
    return sorted(members, key=lambda file: archive_name(file.relative_to(folder)).split("/"))


def _note_of(link: Path) -> Path:
    return link.with_name(link.name + _LINK_SUFFIX)


def with_case_mark(name: str, number: int) -> str:
    """Return the name on disk for a name that differs only in case from `number` earlier ones."""
    return f"{name}.ortbuild-case{number}" if number else name


def archive_name(relative_path: Path) -> str:
    return _CASE_SUFFIX.sub("", relative_path.as_posix())
