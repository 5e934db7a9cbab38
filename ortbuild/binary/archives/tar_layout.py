"""A reproducible tar of a system's files: owned by root, with an entry for each folder."""

import io
import tarfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from ortbuild.binary.archives.pack import FIXED_TIME, add_to_tar
from ortbuild.binary.archives.portable_files import archive_name, members_of


class Written(NamedTuple):
    content: bytes
    mode: int = 0o644


class Symlink(NamedTuple):
    target: str


class Folder(NamedTuple):
    mode: int = 0o755


Layout = Mapping[str, Path | Written | Symlink | Folder]
"""What is at each path. A `Path` is a file or a link to copy."""


def layout_of(folder: Path, place: str) -> dict[str, Path | Written | Symlink | Folder]:
    return {f"{place}/{archive_name(file.relative_to(folder))}": file for file in members_of(folder)}


def write_layout(layout: Layout, stream: IO[bytes], prefix: str = "", not_executable: Collection[str] = ()) -> None:
    parents = {str(parent): Folder() for path in layout for parent in PurePosixPath(path).parents if parent.name}
    # GNU's format, since dpkg does not read the long names of the newer one.
    with tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        for path, entry in sorted({**parents, **layout}.items()):
            if isinstance(entry, Path):
                add_to_tar(archive, entry, prefix + path, 0o644 if path in not_executable else None)
            else:
                _add_entry(archive, entry, prefix + path)


def _add_entry(archive: tarfile.TarFile, entry: Written | Symlink | Folder, name: str) -> None:
    info = tarfile.TarInfo(name)
    info.mtime = FIXED_TIME
    if isinstance(entry, Symlink):
        info.type, info.linkname, info.mode = tarfile.SYMTYPE, entry.target, 0o777
        archive.addfile(info)
    elif isinstance(entry, Folder):
        info.type, info.mode = tarfile.DIRTYPE, entry.mode
        archive.addfile(info)
    else:
        info.size, info.mode = len(entry.content), entry.mode
        archive.addfile(info, io.BytesIO(entry.content))
