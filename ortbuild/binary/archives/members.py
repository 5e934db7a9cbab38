"""Listing the members of a zip, tar, .deb or .conda archive in one shape, and the limits on an archive's size."""

import io
import lzma
import os
import stat
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal

from ortbuild import fast_zlib
from ortbuild.binary.archives.zip_deflate import CHUNK_SIZE, read_deflated

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GIB = 2**30
MAX_UNPACKED_BYTES = 32 * _GIB
MAX_MEMBERS = 500_000

DAMAGE_ERRORS: tuple[Any, ...] = (
    OSError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    fast_zlib.zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    EOFError,
    ValueError,
    RuntimeError,  # zipfile raises it for an encrypted member or an unknown compression method
    OverflowError,
)
"""Everything that the readers raise for a damaged archive."""

_AR_MAGIC = b"!<arch>\n"
_AR_HEADER_SIZE = 60
_AR_SIZE_FIELD = slice(48, 58)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZIP_MAGIC = b"PK"

ZIP_MODE_SHIFT = 16
"""A zip member's Unix mode is the upper half of its external attributes."""
_ANY_EXECUTE_BIT = 0o111
_LONGEST_LINK_TARGET = 4096

MemberKind = Literal["file", "folder", "symlink", "hardlink", "special"]
_TAR_KINDS: dict[bytes, MemberKind] = {
    tarfile.DIRTYPE: "folder",
    tarfile.SYMTYPE: "symlink",
    tarfile.LNKTYPE: "hardlink",
}


class RefusedArchiveError(Exception):
    """The archive is readable, but unsafe to unpack. The message completes "NAME is refused: ..."."""


@dataclass(frozen=True)
class Member:
    name: str
    kind: MemberKind
    chunks: Iterator[bytes]
    """A file's content. It can be read only until the next member is."""
    size: int = 0
    is_executable: bool = False
    link_target: str = ""


def _check_limits(*, member_count: int = 0, unpacked_bytes: int = 0) -> None:
    if member_count > MAX_MEMBERS:
        raise RefusedArchiveError(f"it has more than {MAX_MEMBERS:,} members")
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise RefusedArchiveError(f"it unpacks to more than {MAX_UNPACKED_BYTES // _GIB} GiB")


def read_members(stream: IO[bytes], file_name: str) -> Iterator[Member]:
    """Yield the members of an archive, and refuse it as soon as it is over a limit."""
    unpacked_bytes = 0
    for member_count, member in enumerate(_members(stream, file_name), start=1):
        unpacked_bytes += member.size
        _check_limits(member_count=member_count, unpacked_bytes=unpacked_bytes)
        yield member


def _members(stream: IO[bytes], file_name: str) -> Iterator[Member]:
    """The format is recognised by the first bytes or by the name."""
    magic = stream.read(len(_AR_MAGIC))
    stream.seek(0)

    if magic == _AR_MAGIC:
        yield from _members(_deb_data_archive(stream), "data.tar")
    elif magic.startswith(_ZSTD_MAGIC):
        yield from _tar_members(zstd.ZstdFile(stream), "r:")
    elif file_name.endswith(".conda"):
        yield from _conda_members(stream)
    elif magic.startswith(_ZIP_MAGIC) or file_name.lower().endswith((".whl", ".zip")):
        yield from _zip_members(stream)
    else:
        yield from _tar_members(stream, "r:*")


def _deb_data_archive(stream: IO[bytes]) -> IO[bytes]:
    """Return the tar with a Debian package's files. The package itself is an `ar` archive."""
    stream.seek(len(_AR_MAGIC))
    while header := stream.read(_AR_HEADER_SIZE):
        size = int(header[_AR_SIZE_FIELD])
        if header.startswith(b"data.tar"):
            return io.BytesIO(stream.read(size))
        padding = size % 2
        stream.seek(abs(size) + padding, os.SEEK_CUR)  # a negative size must not lead back, into an endless loop
    raise EOFError("no data.tar")


def _conda_members(stream: IO[bytes]) -> Iterator[Member]:
    """A .conda file is a zip that holds one tar with the package's files and one with its metadata."""
    with zipfile.ZipFile(stream) as package:
        for name in package.namelist():
            if name.endswith(".tar.zst"):
                yield from _members(package.open(name), name)


def _zip_members(stream: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(stream) as archive:
        infos = archive.infolist()
        _check_limits(member_count=len(infos), unpacked_bytes=sum(info.file_size for info in infos))

        for info in infos:
            # Windows PowerShell writes backslashes for slashes. Beside a slash, one is a part of the name.
            name = info.filename if "/" in info.filename else info.filename.replace("\\", "/")
            mode = info.external_attr >> ZIP_MODE_SHIFT
            chunks = _zip_chunks(stream, archive, info)

            if stat.S_ISLNK(mode):
                with archive.open(info) as link:
                    link_target = link.read(_LONGEST_LINK_TARGET).decode()
                yield Member(name, "symlink", chunks, link_target=link_target)
            else:
                kind: MemberKind = "folder" if name.endswith("/") else "file"
                yield Member(name, kind, chunks, size=info.file_size, is_executable=bool(mode & _ANY_EXECUTE_BIT))


def _zip_chunks(stream: IO[bytes], archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    # Every member is opened, since that is when zipfile checks its header and refuses encryption.
    with archive.open(info) as source:
        if info.compress_type == zipfile.ZIP_DEFLATED:
            yield from read_deflated(stream, info)
        else:
            yield from iter(lambda: source.read(CHUNK_SIZE), b"")


def _tar_members(stream: Any, mode: Literal["r:", "r:*"]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for info in archive:
            yield Member(
                name=info.name,
                kind="file" if info.isfile() else _TAR_KINDS.get(info.type, "special"),
                chunks=_tar_chunks(archive, info),
                size=info.size,
                is_executable=bool(info.mode & _ANY_EXECUTE_BIT),
                link_target=info.linkname,
            )

        # The compressor's checksum comes last, and tarfile stops reading before it.
        trailing_bytes = 0
        while chunk := archive.fileobj.read(CHUNK_SIZE):
            trailing_bytes += len(chunk)
            _check_limits(unpacked_bytes=trailing_bytes)


def _tar_chunks(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Iterator[bytes]:
    source = archive.extractfile(info)
    assert source is not None, "only regular files are read"
    with source:
        yield from iter(lambda: source.read(CHUNK_SIZE), b"")
