"""Compressing and decompressing zip members with libdeflate and ISA-L in place of zlib.

With zlib, most of the time that it takes to audit or repair a large wheel goes into this step. libdeflate compresses
as well as zlib at a third of the cost, but needs the whole file in memory. ISA-L streams, and is several times faster
than zlib in both directions, at the price of slightly larger output.

zipfile cannot be given another library. So it keeps handling the archive's structure, and this module handles only
the data of each member.
"""

import os
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import deflate

from ortbuild import fast_zlib

CHUNK_SIZE = 2**20
LARGEST_IN_MEMORY = 64 * 2**20

# A change to either level changes the bytes of every wheel and zip that ortbuild writes.
_LIBDEFLATE_LEVEL = 6
_ISAL_LEVEL = 2
_RAW_DEFLATE = -15  # the `wbits` for a stream without a header or a checksum

_WORST_GROWTH = 1.05  # zipfile's allowance for data that compression makes larger
_LOCAL_HEADER = struct.Struct("<26xHH")  # it ends with the lengths of the name and of the extra field


class DeflatedMember(NamedTuple):
    """A member of another zip file."""

    archive: Path
    info: zipfile.ZipInfo


def write_deflated(
    archive: zipfile.ZipFile, info: zipfile.ZipInfo, file: Path, same_content: DeflatedMember | None = None
) -> None:
    """Add `file` to the archive as a deflated member, with the name and mode that `info` has.

    If there is a member with the `same_content`, its compressed data is copied.
    """
    size = file.stat().st_size
    needs_zip64 = size * _WORST_GROWTH > zipfile.ZIP64_LIMIT
    compress = _compress_whole if size <= LARGEST_IN_MEMORY else _compress_in_chunks

    # zipfile writes the data of a stored member unchanged, so it can be given data that is already compressed.
    info.compress_type = zipfile.ZIP_STORED
    with file.open("rb") as source, archive.open(info, "w", force_zip64=needs_zip64) as member:
        checksum = _copy_compressed(same_content, member) if same_content else compress(source, member)

    # zipfile builds the central directory from `info` when it closes. Only the local header is already written.
    info.compress_type = zipfile.ZIP_DEFLATED
    info.file_size = size
    info.CRC = checksum
    _overwrite(archive, info.header_offset, info.FileHeader(needs_zip64))


def _copy_compressed(member: DeflatedMember, sink: IO[bytes]) -> int:
    """Copy a member's data as it is, and return the CRC-32 of its content."""
    size = member.info.compress_size
    with member.archive.open("rb") as stream:
        _seek_to_data(stream, member.info)
        for start in range(0, size, CHUNK_SIZE):
            sink.write(stream.read(min(CHUNK_SIZE, size - start)))
    return member.info.CRC


def _compress_whole(source: IO[bytes], sink: IO[bytes]) -> int:
    """Compress with libdeflate, and return the CRC-32 of the input."""
    content = source.read()
    sink.write(deflate.deflate_compress(content, _LIBDEFLATE_LEVEL))
    return fast_zlib.zlib.crc32(content)


def _compress_in_chunks(source: IO[bytes], sink: IO[bytes]) -> int:
    """Compress with ISA-L, and return the CRC-32 of the input."""
    compressor = fast_zlib.zlib.compressobj(_ISAL_LEVEL, wbits=_RAW_DEFLATE)
    checksum = 0
    while chunk := source.read(CHUNK_SIZE):
        checksum = fast_zlib.zlib.crc32(chunk, checksum)
        sink.write(compressor.compress(chunk))
    sink.write(compressor.flush())
    return checksum


def _overwrite(archive: zipfile.ZipFile, offset: int, content: bytes) -> None:
    stream = archive.fp
    assert stream is not None, "the archive is open"
    end = stream.tell()
    stream.seek(offset)
    stream.write(content)
    stream.seek(end)


def read_deflated(stream: IO[bytes], info: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield the content of a member of the zip file `stream`, and check its CRC-32.

    Like zipfile, this never yields more than the member's declared size, on which the limit for an archive rests.
    """
    _seek_to_data(stream, info)
    decompressor = fast_zlib.zlib.decompressobj(_RAW_DEFLATE)
    input_left = info.compress_size
    output_left = info.file_size
    checksum = 0

    while not decompressor.eof:
        compressed = decompressor.unconsumed_tail
        if not compressed and input_left:
            compressed = stream.read(min(CHUNK_SIZE, input_left))
            if not compressed:
                raise EOFError
            input_left -= len(compressed)

        chunk = decompressor.decompress(compressed, CHUNK_SIZE)[:output_left]
        yield chunk
        checksum = fast_zlib.zlib.crc32(chunk, checksum)
        output_left -= len(chunk)

        is_exhausted = not compressed and not chunk
        if is_exhausted or not output_left:
            break

    if checksum != info.CRC:
        raise zipfile.BadZipFile(f"Bad CRC-32 for file {info.filename!r}")


def _seek_to_data(stream: IO[bytes], info: zipfile.ZipInfo) -> None:
    stream.seek(info.header_offset)
    name_length, extra_length = _LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))
    stream.seek(name_length + extra_length, os.SEEK_CUR)
