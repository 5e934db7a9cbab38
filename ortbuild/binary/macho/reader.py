"""Reading macOS programs and libraries. A universal file has one slice for each architecture."""

from pathlib import Path
from typing import Any

from macholib import mach_o
from macholib.MachO import MachO

from ortbuild.binary.facts import TRUNCATED, Binary

_ARCHITECTURES = {0x0100000C: "aarch64", 0x01000007: "x86_64"}
_LOADABLE_TYPES = (mach_o.MH_EXECUTE, mach_o.MH_DYLIB, mach_o.MH_BUNDLE)
_DEPENDENCY_COMMANDS = (mach_o.LC_LOAD_DYLIB, mach_o.LC_REEXPORT_DYLIB, mach_o.LC_LOAD_UPWARD_DYLIB)


def read_macho(path: Path, preferred_arch: str) -> Binary | None:
    """Return the facts of the slice for `preferred_arch`, or else of the first. None if it cannot be loaded."""
    slices = {}
    for image in MachO(str(path), allow_unknown_load_commands=True).headers:
        cpu_type = image.header.cputype
        slices[_ARCHITECTURES.get(cpu_type, hex(cpu_type))] = image

    first_slice = next(iter(slices.values()))
    image = slices.get(preferred_arch, first_slice)
    if image.header.filetype not in _LOADABLE_TYPES:
        return None

    install_names = _strings(image, mach_o.LC_ID_DYLIB)
    return Binary(
        path=path,
        format="macho",
        archs=tuple(slices),
        is_program=image.header.filetype == mach_o.MH_EXECUTE,
        name=install_names[0] if install_names else None,
        needed=_strings(image, *_DEPENDENCY_COMMANDS),
        rpath=_strings(image, mach_o.LC_RPATH),
        version=_oldest_macos(image),
        damage=TRUNCATED if _end_of_segments(image) > path.stat().st_size else None,
    )


def _commands(image: Any, kind: int) -> list[Any]:
    return [command for header, command, _ in image.commands if header.cmd == kind]


def _strings(image: Any, *kinds: int) -> tuple[str, ...]:
    """Return the string that follows each load command of these kinds."""
    return tuple(data.partition(b"\0")[0].decode() for header, _, data in image.commands if header.cmd in kinds)


def _end_of_segments(image: Any) -> int:
    ends = [segment.fileoff + segment.filesize for segment in _commands(image, mach_o.LC_SEGMENT_64)]
    return int(image.offset + max(ends, default=0))


def _oldest_macos(image: Any) -> tuple[int, ...]:
    versions = [command.minos for command in _commands(image, mach_o.LC_BUILD_VERSION)]
    versions += [command.version for command in _commands(image, mach_o.LC_VERSION_MIN_MACOSX)]
    if not versions:
        return ()

    # The major number has 16 bits. The minor and the patch number follow with 8 each.
    packed = versions[0]
    major = packed >> 16
    minor = (packed >> 8) & 0xFF
    return major, minor
