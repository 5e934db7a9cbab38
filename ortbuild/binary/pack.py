"""Writing archives and folders whose bytes depend on the content alone: no times, owners or umask."""

import gzip
import os
import shutil
import stat
import tarfile
import zipfile
from pathlib import Path
from typing import Any

import deflate
from isal import isal_zlib

from ortbuild.binary.archive import CHUNK
from ortbuild.files import files_under

_EPOCH = 315532800  # 1980, the earliest date that a zip can hold
# libdeflate packs as well as zlib at a third of the cost, but needs the whole file in memory.
_LARGEST_IN_MEMORY = 64 * 2**20


class _WholeFileDeflate:
    def __init__(self) -> None:
        self._content = bytearray()

    def compress(self, data: bytes) -> bytes:
        self._content += data
        return b""

    def flush(self) -> bytes:
        return bytes(deflate.deflate_compress(self._content, 6))


def _mode(file: Path) -> int:
    return 0o755 if file.lstat().st_mode & 0o100 else 0o644


def add_to_zip(archive: zipfile.ZipFile, file: Path, name: str) -> None:
    info = zipfile.ZipInfo(name)
    info.create_system, info.compress_type = 3, archive.compression
    info.external_attr = (stat.S_IFREG | _mode(file.resolve())) << 16
    info.file_size = file.stat().st_size
    sink: Any
    with file.open("rb") as source, archive.open(info, "w") as sink:
        if archive.compression == zipfile.ZIP_DEFLATED:  # zipfile has no public way to pick the compressor
            small = info.file_size <= _LARGEST_IN_MEMORY
            sink._compressor = _WholeFileDeflate() if small else isal_zlib.compressobj(2, wbits=-15)
        shutil.copyfileobj(source, sink, CHUNK)


def write_zip(folder: Path, destination: Path, prefix: str = "") -> None:
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files_under(folder):
            name = Path(prefix, file.relative_to(folder)).as_posix()
            if file.is_symlink():
                info = zipfile.ZipInfo(name)
                info.create_system, info.external_attr = 3, (stat.S_IFLNK | 0o777) << 16
                archive.writestr(info, file.readlink().as_posix())
            else:
                add_to_zip(archive, file, name)


def write_folder(folder: Path, destination: Path) -> None:
    shutil.copytree(folder, destination, symlinks=True, copy_function=shutil.copyfile)
    for parent, _, names in os.walk(destination):
        Path(parent).chmod(0o755)
        for copy in (file for name in names if not (file := Path(parent, name)).is_symlink()):
            copy.chmod(_mode(folder / copy.relative_to(destination)))


def write_tar(folder: Path, destination: Path, prefix: str = "") -> None:
    """A .tar.gz, or a plain .tar if the name says so."""
    with destination.open("wb") as raw:
        plain = destination.suffix == ".tar"
        sink: Any = raw if plain else gzip.GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0)
        with sink, tarfile.open(fileobj=sink, mode="w") as archive:
            for file in files_under(folder):
                info = tarfile.TarInfo(Path(prefix, file.relative_to(folder)).as_posix())
                info.mtime, info.mode = _EPOCH, _mode(file)
                if file.is_symlink():
                    info.type, info.linkname = tarfile.SYMTYPE, file.readlink().as_posix()
                    archive.addfile(info)
                else:
                    info.size = file.stat().st_size
                    with file.open("rb") as source:
                        archive.addfile(info, source)
