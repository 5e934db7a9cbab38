"""Links to libraries that were lost on the way: left out, left dangling, or turned into a file by a zip tool or git."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.binary.needs import without_folder
from ortbuild.targets.libraries import system_provides

_LINK_NAME = re.compile(r"[^/\s]+\.(so(\.\d+)*|dylib)")
_LINK_TEXT = re.compile(rf"([^\0\n]*/)?{_LINK_NAME.pattern}")
_LONGEST_LINK_TEXT = 4096


@dataclass(frozen=True)
class BrokenLink:
    path: Path
    kind: Literal["dangling", "outside", "text", "empty", "left out"]
    points_at: str | None
    """What the link said, if that is still known."""
    library: Binary | None
    """The library in the artifact that it should lead to, if there is one."""


def damaged_links(contents: Contents) -> list[BrokenLink]:
    """Return the files and links with a library's name that should lead to a library, and do not."""
    if not contents.target.platform.is_posix:
        return []

    candidates = [file for file in contents.files if _LINK_NAME.fullmatch(file.name)]
    texts = {}
    for file in candidates:
        text = _link_text(file)
        if text:
            texts[file] = text

    links = [_damaged_link(file, texts, contents) for file in candidates]
    return [link for link in links if link]


def _link_text(file: Path) -> str | None:
    """Return where a link points. git and many zip tools write that path into a plain file instead."""
    if file.is_symlink():
        return file.readlink().as_posix()
    if not file.is_file() or file.stat().st_size > _LONGEST_LINK_TEXT:
        return None
    text = file.read_bytes().decode(errors="replace").strip()
    return text if _LINK_TEXT.fullmatch(text) else None


def _damaged_link(file: Path, texts: Mapping[Path, str], contents: Contents) -> BrokenLink | None:
    if file not in texts:
        is_empty = file.is_file() and file.stat().st_size == 0
        library = library_behind(file, contents) if is_empty else None
        return BrokenLink(file, "empty", None, library) if library else None

    chain = _follow(file, texts)
    library = _intact_library(chain[-1], contents) or library_behind(chain[-1], contents)
    if not file.is_symlink():
        return BrokenLink(file, "text", texts[file], library)

    real_path = Path(os.path.realpath(file))
    if real_path.is_relative_to(contents.root):
        return None if real_path.exists() else BrokenLink(file, "dangling", texts[file], library)
    if system_provides(contents.target, chain[-1].name, with_python=False):
        return None
    return BrokenLink(file, "outside", texts[file], library or library_behind(file, contents))


def _follow(link: Path, texts: Mapping[Path, str]) -> list[Path]:
    """Return the link and each path that it leads through, up to the first that is no link or that closes a loop."""
    chain = [link]
    while chain[-1] in texts:
        next_path = Path(os.path.normpath(chain[-1].parent / texts[chain[-1]]))
        if next_path in chain:
            break
        chain.append(next_path)
    return chain


def _intact_library(path: Path, contents: Contents) -> Binary | None:
    library = contents.loadable.get(path)
    return library if library and not library.damage else None


def library_behind(link: Path, contents: Contents) -> Binary | None:
    """Return the library in the same folder that a link of this name would lead to, unless there is a choice."""
    intact = [binary for binary in contents.binaries.values() if not binary.damage]
    neighbours = [binary for binary in intact if binary.path.parent == link.parent and binary.path != link]

    libraries = [library for library in neighbours if _soname(library) == link.name]
    if not libraries:
        libraries = [library for library in neighbours if _adds_version(library.path.name, link.name)]
    return libraries[0] if len(libraries) == 1 else None


def left_out_link(name: str, contents: Contents) -> BrokenLink | None:
    """Return the missing link through which a library of the artifact would be found under `name`."""
    if not contents.target.platform.is_posix:
        return None

    stem, _, _ = name.partition(".")
    for binary in contents.binaries.values():
        may_be_it = binary.path.name.startswith(f"{stem}.") or _soname(binary) == name
        link = binary.path.parent / name
        if may_be_it and not os.path.lexists(link) and library_behind(link, contents) is binary:
            return BrokenLink(link, "left out", None, binary)
    return None


def _soname(library: Binary) -> str:
    return without_folder(library.name or "")


def _adds_version(file_name: str, link_name: str) -> bool:
    """Tell whether the names are related as libz.so.1.3 is to libz.so.1, or libz.1.3.dylib to libz.1.dylib."""
    stem = re.escape(link_name.removesuffix(".dylib"))
    return re.fullmatch(rf"{stem}(\.\d+)+(\.dylib)?", file_name) is not None
