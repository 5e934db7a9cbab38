"""Renaming a Mach-O file's dependency in place, which needs none of Apple's tools."""

import hashlib
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path

from ortbuild.files import replacing

_THIN_64_BIT = b"\xcf\xfa\xed\xfe"
_LOADS = (0xC, 0x8000001F, 0x80000023)  # load, re-export and upward
_CODE_SIGNATURE = 0x1D
_CODE_DIRECTORY = 0xFADE0C02
_AD_HOC = 2
_HASHES = {1: "sha1", 2: "sha256"}


def rename_dependency(path: Path, old: str, new: str) -> bool:
    """False, with the file untouched, if it is universal, a developer signed it, or the name does not fit."""
    image = bytearray(path.read_bytes())
    if not image.startswith(_THIN_64_BIT):
        return False
    renamed = False
    for kind, place, size in _commands(image):
        start = place + struct.unpack_from("<I", image, place + 8)[0]
        room = place + size - start
        if kind in _LOADS and image[start : start + room].rstrip(b"\0") == old.encode() and len(new.encode()) < room:
            image[start : start + room], renamed = new.encode().ljust(room, b"\0"), True
    if not (renamed and renew_signature(image)):
        return False
    with replacing(path) as draft:  # the original may share its data
        draft.write_bytes(image)
        shutil.copymode(path, draft)
    return True


def renew_signature(image: bytearray) -> bool:
    """Apple silicon loads only signed code. An ad hoc signature is just a hash of each page."""
    for directory in _code_directories(image):
        flags, hashes, count, limit, width, algorithm, page_bits = struct.unpack_from(
            ">12xII8xIIBBxB", image, directory
        )
        if not flags & _AD_HOC or algorithm not in _HASHES:
            return False
        for number in range(count):
            page = image[number << page_bits : min((number + 1) << page_bits, limit)]
            slot = directory + hashes + number * width
            image[slot : slot + width] = hashlib.new(_HASHES[algorithm], page).digest()[:width]
    return True


def _commands(image: bytearray) -> Iterator[tuple[int, int, int]]:
    place = 32
    for _ in range(struct.unpack_from("<I", image, 16)[0]):
        kind, size = struct.unpack_from("<II", image, place)
        yield kind, place, size
        place += size


def _code_directories(image: bytearray) -> Iterator[int]:
    for kind, place, _ in _commands(image):
        if kind == _CODE_SIGNATURE:
            (signature,) = struct.unpack_from("<I", image, place + 8)
            (count,) = struct.unpack_from(">I", image, signature + 8)
            blobs = (signature + struct.unpack_from(">I", image, signature + 16 + 8 * n)[0] for n in range(count))
            yield from (blob for blob in blobs if struct.unpack_from(">I", image, blob)[0] == _CODE_DIRECTORY)
