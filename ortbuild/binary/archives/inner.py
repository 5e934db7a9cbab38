"""The archives inside an artifact, such as a .jar with JNI libraries."""

from pathlib import Path, PurePosixPath

from ortbuild.binary.archives.members import DAMAGE_ERRORS, Member, RefusedArchiveError, read_members
from ortbuild.binary.contents import NON_BINARY_SUFFIXES, starts_like_a_binary

_READABLE_SUFFIXES = (
    *(".aar", ".apk", ".ear", ".egg", ".jar", ".nupkg", ".pyz", ".war", ".whl", ".zip"),
    *(".conda", ".deb", ".tar", ".tar.bz2", ".tar.gz", ".tar.xz", ".tar.zst", ".tgz"),
)
_UNREADABLE_SUFFIXES = (".7z", ".dmg", ".msi", ".rar", ".rpm")


def is_archive(name: str) -> bool:
    return name.lower().endswith(_READABLE_SUFFIXES + _UNREADABLE_SUFFIXES)


def may_hold_binaries(archive: Path) -> bool:
    """Look at the start of each member, so that an archive of data need not be unpacked."""
    try:
        with archive.open("rb") as stream:
            files = (member for member in read_members(stream, archive.name) if member.kind == "file")
            return any(is_archive(member.name) or _is_binary(member) for member in files)
    except (RefusedArchiveError, *DAMAGE_ERRORS):
        return True  # unpacking it names the fault


def _is_binary(member: Member) -> bool:
    if PurePosixPath(member.name).suffix in NON_BINARY_SUFFIXES:
        return False
    start = next((chunk for chunk in member.chunks if chunk), b"")
    return starts_like_a_binary(start)
