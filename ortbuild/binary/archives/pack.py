"""Writing reproducible archives and folders. Their bytes depend on the content, not on times, owners or the umask."""

import gzip
import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from ortbuild.binary.archives.members import ZIP_MODE_SHIFT
from ortbuild.binary.archives.portable_files import archive_name, link_target, members_of, mode_of
from ortbuild.binary.archives.zip_deflate import CHUNK_SIZE, write_deflated
from ortbuild.binary.archives.zip_reuse import OriginalZip

FIXED_TIME = 315532800  # 1980, the earliest date that a zip can hold
_ZIP_MADE_ON_UNIX = 3
_GZIP_LEVEL = 6


def _member_name(file: Path, folder: Path, prefix: str) -> str:
    return archive_name(Path(prefix, file.relative_to(folder)))


def _zip_info(name: str, mode: int) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name)
    info.create_system = _ZIP_MADE_ON_UNIX
    info.external_attr = mode << ZIP_MODE_SHIFT
    return info


def add_to_zip(archive: zipfile.ZipFile, file: Path, name: str, original: OriginalZip | None = None) -> None:
    """Add a file with the archive's current compression method. A link is followed."""
    info = _zip_info(name, stat.S_IFREG | mode_of(file.resolve()))
    if archive.compression == zipfile.ZIP_DEFLATED:
        write_deflated(archive, info, file, original.member_like(file) if original else None)
        return

    info.compress_type = archive.compression
    info.file_size = file.stat().st_size
    with file.open("rb") as source, archive.open(info, "w") as member:
        shutil.copyfileobj(source, member, CHUNK_SIZE)


def write_zip(folder: Path, destination: Path, prefix: str = "") -> None:
    """Write the files of `folder` as a zip, below the top-level folder `prefix`. Links stay links."""
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in members_of(folder):
            name = _member_name(file, folder, prefix)
            target = link_target(file)
            if target is not None:
                info = _zip_info(name, stat.S_IFLNK | 0o777)
                archive.writestr(info, target)
            else:
                add_to_zip(archive, file, name)


def write_folder(folder: Path, destination: Path) -> None:
    """Copy `folder`, and give its files the modes that they would have in an archive."""
    shutil.copytree(folder, destination, symlinks=True, copy_function=shutil.copyfile)
    for parent, _, names in os.walk(destination):
        Path(parent).chmod(0o755)
        for name in names:
            copy = Path(parent, name)
            if not copy.is_symlink():
                original = folder / copy.relative_to(destination)
                copy.chmod(mode_of(original))


def write_tar(folder: Path, destination: Path, prefix: str = "") -> None:
    """Write the files of `folder` as a .tar.gz, or as a plain tar if the destination ends in .tar."""
    writer = destination.open("wb") if destination.suffix == ".tar" else gzip_writer(destination)
    with writer as stream, tarfile.open(fileobj=stream, mode="w") as archive:
        for file in members_of(folder):
            add_to_tar(archive, file, _member_name(file, folder, prefix))


@contextmanager
def gzip_writer(destination: Path) -> Iterator[IO[bytes]]:
    """tarfile's own compression would put the file's name and the current time into the gzip header."""
    with (
        destination.open("wb") as stream,
        gzip.GzipFile(filename="", mode="wb", compresslevel=_GZIP_LEVEL, fileobj=stream, mtime=0) as compressed,
    ):
        yield cast(IO[bytes], compressed)


def add_to_tar(archive: tarfile.TarFile, file: Path, name: str, mode: int | None = None) -> None:
    info = tarfile.TarInfo(name)
    info.mtime = FIXED_TIME
    target = link_target(file)
    if target is not None:
        info.type = tarfile.SYMTYPE
        info.mode = 0o755
        info.linkname = target
        archive.addfile(info)
    else:
        info.mode = mode or mode_of(file)
        info.size = file.stat().st_size
        with file.open("rb") as source:
            archive.addfile(info, source)
