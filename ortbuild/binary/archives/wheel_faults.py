"""What makes pip or uv refuse a wheel on every machine. The tests hold each check against both tools."""

import configparser
import csv
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from ortbuild.binary.archives.wheel import WheelTree, read_headers

_PIP = "pip"
_UV = "uv"
_BOTH = "pip and uv"

_TEXT_FILES = {"METADATA": _PIP, "WHEEL": _BOTH, "entry_points.txt": _BOTH}
_DATA_SCHEMES = ("data", "headers", "platlib", "purelib", "scripts")
_SCRIPT_GROUPS = ("console_scripts", "gui_scripts")

_WHEEL_VERSION = re.compile(r"1(\.\d+)+|0\.1")
_ENTRY_POINT = re.compile(r"[\w.]+:[\w.]+\s*(\[.*\])?")
_INTERPRETER_NAME = re.compile(r"python(w|[23](\.\d+t?)?)?")
_RECORD_COLUMNS = 3
# uv allows an empty clause only at the end, while `packaging` allows one anywhere.
_EMPTY_CLAUSE = re.compile(r"(^|,)\s*,")

_ZSTD = 93
_UV_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZSTD)
_END_RECORD = b"PK\x05\x06"
_END_RECORD_SIZE = 22
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_BINARY_COMMENT = re.compile(rb"[\x01-\x08]")


class WheelFault(NamedTuple):
    path: str
    problem: str
    refused_by: str
    fix: str = "Correct that, and build the wheel again."


def wheel_faults(wheel: WheelTree, name: str, archive: Path | None) -> Iterator[WheelFault]:
    """Yield the faults of the unpacked wheel with the file name `name`, and of its zip file if there is one."""
    yield from _name_faults(wheel, name)
    yield from _dist_info_faults(wheel)
    yield from _encoding_faults(wheel)
    yield from _wheel_version_faults(wheel)
    yield from _requirement_faults(wheel)
    yield from _record_faults(wheel)
    yield from _entry_point_faults(wheel)
    yield from _data_folder_faults(wheel)
    if archive:
        yield from _zip_faults(archive, name)


def required_python(wheel: WheelTree) -> SpecifierSet:
    """Return the wheel's Requires-Python. If that is absent or invalid, the result allows every version."""
    try:
        return _parse_required_python(wheel)
    except InvalidSpecifier:
        return SpecifierSet()


def _parse_required_python(wheel: WheelTree) -> SpecifierSet:
    text = wheel.metadata.get("Requires-Python", "")
    if _EMPTY_CLAUSE.search(text):
        raise InvalidSpecifier(text)
    return SpecifierSet(text)


def _in_dist_info(wheel: WheelTree, file_name: str) -> str:
    return f"{wheel.dist_info.name}/{file_name}"


def _name_faults(wheel: WheelTree, name: str) -> Iterator[WheelFault]:
    project, version, _build, tags = parse_wheel_filename(name)
    fix = f"Give the file its original name, which starts with {wheel.stem}-."

    if project != canonicalize_name(wheel.name):
        yield WheelFault(name, f"Its file name says {project}, and its metadata {wheel.name}.", _BOTH, fix)
    # The file name may add a local version, such as +cu124.
    if wheel.version not in (version, Version(version.public)):
        yield WheelFault(name, f"Its file name says version {version}, and its metadata {wheel.version}.", _UV, fix)

    tag_text = "-".join(name.split("-")[-3:])
    if len(tags) == 1 and tag_text != tag_text.lower():
        yield WheelFault(name, "Its tags have capital letters.", _UV, "Write them in lower case.")


def _dist_info_faults(wheel: WheelTree) -> Iterator[WheelFault]:
    folder = wheel.dist_info.name
    project = canonicalize_name(wheel.name)
    fix = f"Name it {wheel.stem}.dist-info, and build the wheel again."
    if not canonicalize_name(folder).startswith(project):
        yield WheelFault(folder, f"This folder is not named after {project}.", _BOTH, fix)
        return

    _project, separator, version = wheel.dist_info.stem.rpartition("-")
    if not separator:
        return
    try:
        Version(version)
    except InvalidVersion:
        yield WheelFault(folder, "The name of this folder has no valid version.", _PIP, fix)


def _encoding_faults(wheel: WheelTree) -> Iterator[WheelFault]:
    for file_name, refused_by in _TEXT_FILES.items():
        file = wheel.dist_info / file_name
        if not file.is_file():
            continue
        try:
            file.read_text(encoding="utf-8")
        except UnicodeDecodeError:
            yield WheelFault(_in_dist_info(wheel, file_name), "It is not UTF-8.", refused_by)


def _wheel_version_faults(wheel: WheelTree) -> Iterator[WheelFault]:
    path = _in_dist_info(wheel, "WHEEL")
    # uv minds the case of the key.
    version = dict(read_headers(wheel.dist_info / "WHEEL").items()).get("Wheel-Version")
    if version is None:
        yield WheelFault(path, "It has no Wheel-Version.", "pip or uv")
    elif not _WHEEL_VERSION.fullmatch(version.strip()):
        yield WheelFault(path, f"Its Wheel-Version is {version.strip()!r}, not 1.0.", "pip or uv")


def _requirement_faults(wheel: WheelTree) -> Iterator[WheelFault]:
    path = _in_dist_info(wheel, "METADATA")
    metadata = wheel.metadata
    try:
        _parse_required_python(wheel)
    except InvalidSpecifier:
        yield WheelFault(path, f"Its Requires-Python, {metadata['Requires-Python']!r}, is invalid.", _UV)

    for line in metadata.get_all("Requires-Dist", []):
        try:
            Requirement(line.strip())
        except InvalidRequirement:
            yield WheelFault(path, f"Its requirement {line!r} is invalid.", _PIP)


def _record_faults(wheel: WheelTree) -> Iterator[WheelFault]:
    path = _in_dist_info(wheel, "RECORD")
    lines = (wheel.dist_info / "RECORD").read_bytes().decode().splitlines()
    for number, row in enumerate(csv.reader(lines), start=1):
        if not row:
            yield WheelFault(path, f"Line {number} is empty.", _PIP)
            return
        if len(row) != _RECORD_COLUMNS or not re.fullmatch(r"\d*", row[-1]):
            yield WheelFault(path, f"Line {number} is not a path, a hash and a size.", _UV)
            return


def _entry_point_faults(wheel: WheelTree) -> Iterator[WheelFault]:
    file = wheel.dist_info / "entry_points.txt"
    if not file.is_file():
        return
    path = _in_dist_info(wheel, file.name)

    lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
    try:
        # pip ignores indentation. For uv, a deeper line continues the one above.
        _parse_entry_points([line.strip() for line in lines])
        groups = _parse_entry_points(lines)
    except configparser.Error as error:
        yield WheelFault(path, f"It cannot be read: {' '.join(error.message.split())}.", "pip or uv")
        return

    for group in _SCRIPT_GROUPS:
        scripts = groups.items(group) if groups.has_section(group) else []
        for script, reference in scripts:
            if not _ENTRY_POINT.fullmatch(reference):
                problem = f"The script {script} is {reference!r}, which is not MODULE:FUNCTION."
                yield WheelFault(path, problem, "pip or uv")
            if "/" in script or _INTERPRETER_NAME.fullmatch(script):
                yield WheelFault(path, f"A script cannot be named {script}.", _UV)


def _parse_entry_points(lines: list[str]) -> configparser.ConfigParser:
    groups = _EntryPointParser(delimiters=["="], comment_prefixes=["#"], interpolation=None)
    groups.read_file(lines, source="entry_points.txt")
    return groups


class _EntryPointParser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        """Keep the case of names."""
        return optionstr


def _data_folder_faults(wheel: WheelTree) -> Iterator[WheelFault]:
    for folder in sorted(wheel.root.glob("*.data")):
        entries = sorted(folder.iterdir()) if folder.is_dir() else [folder]
        for entry in entries:
            if entry.name not in _DATA_SCHEMES or not entry.is_dir():
                problem = f"A .data folder may hold only the folders {', '.join(_DATA_SCHEMES)}."
                yield WheelFault(entry.relative_to(wheel.root).as_posix(), problem, "pip or uv")

        for script in sorted(folder.glob("scripts/*")):
            path = script.relative_to(wheel.root).as_posix()
            if script.is_dir():
                yield WheelFault(path, "It is a folder among the scripts.", _UV)
            elif _INTERPRETER_NAME.fullmatch(script.name):
                yield WheelFault(path, f"A script cannot be named {script.name}.", _UV)


def _zip_faults(archive: Path, name: str) -> Iterator[WheelFault]:
    with zipfile.ZipFile(archive) as opened:
        members = opened.infolist()
        comment = opened.comment

    fix = "Pack it again, for example with `ortbuild repair`."
    if any(member.compress_type not in _UV_COMPRESSIONS for member in members):
        yield WheelFault(name, "It is compressed with another method than Deflate.", _UV, fix)
    if min(member.header_offset for member in members) > 0 or not _ends_with_end_record(archive, comment):
        yield WheelFault(name, "It has other data before or after its zip archive.", _UV, fix)
    if _BINARY_COMMENT.search(comment):
        yield WheelFault(name, "Its zip comment is binary data.", _UV, fix)

    for member in members:
        if _CONTROL_CHARACTER.search(member.filename):
            yield WheelFault(name, f"The name of its file {member.filename!r} has a control character.", _UV)


def _ends_with_end_record(archive: Path, comment: bytes) -> bool:
    with archive.open("rb") as stream:
        stream.seek(archive.stat().st_size - len(comment) - _END_RECORD_SIZE)
        return stream.read(len(_END_RECORD)) == _END_RECORD
