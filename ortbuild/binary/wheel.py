"""The wheel format: checking, reading, writing and laying out an unpacked wheel."""

import base64
import csv
import hashlib
import io
import re
import zipfile
from collections.abc import Container, Iterable
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path

from packaging.tags import Tag, parse_tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from ortbuild.binary.archive import safe_parts, unpack
from ortbuild.binary.pack import add_to_zip
from ortbuild.errors import BadInput
from ortbuild.files import file_hash, files_under, link_or_copy

_REBUILD = "Download or build the wheel again."
_UNHASHED = ("RECORD", "RECORD.jws", "RECORD.p7s")


def filename_tags(name: str) -> frozenset[Tag]:
    try:
        return parse_wheel_filename(name)[3]
    except InvalidWheelFilename:
        raise BadInput(
            f"{name} is not a wheel's name, so pip would refuse it.",
            "Give it back its name: NAME-VERSION-PYTHON-ABI-PLATFORM.whl",
        ) from None


def tagged_pythons(name: str) -> list[str]:
    """The Python versions whose ABI a wheel's name demands; none for a pure or an abi3 wheel."""
    return sorted({f"3.{found[1]}" for tag in filename_tags(name) if (found := re.match(r"cp3(\d+)", tag.abi))})


def read_headers(file: Path) -> Message:
    return HeaderParser().parsestr(file.read_text(encoding="utf-8", errors="replace"))


def set_headers(file: Path, key: str, values: Iterable[str]) -> None:
    """Replace one field where it stands, and leave every other byte alone."""
    head, gap, body = file.read_text(encoding="utf-8", errors="surrogateescape").partition("\n\n")
    entries = re.split(r"\n(?![ \t])", head.rstrip("\n"))
    ours = [entry.lower().startswith(f"{key.lower()}:") for entry in entries]
    kept = [entry for entry, is_ours in zip(entries, ours, strict=True) if not is_ours]
    place = ours.index(True) if any(ours) else len(kept)
    kept[place:place] = [f"{key}: {value}" for value in values]
    text = "\n".join(kept) + (gap or "\n") + body
    file.unlink()  # it may share its data with the store
    file.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")


@dataclass(frozen=True)
class WheelTree:
    """An unpacked wheel."""

    root: Path

    @property
    def dist_info(self) -> Path:
        return next(self.root.glob("*.dist-info"))

    @property
    def metadata(self) -> Message:
        return read_headers(self.dist_info / "METADATA")

    @property
    def name(self) -> str:
        return self.metadata["Name"]

    @property
    def version(self) -> Version:
        return Version(self.metadata["Version"])

    @property
    def tags(self) -> frozenset[Tag]:
        lines = read_headers(self.dist_info / "WHEEL").get_all("Tag", [])
        return frozenset(tag for line in lines for tag in parse_tag(line.strip()))

    @property
    def stem(self) -> str:
        return f"{canonicalize_name(self.name).replace('-', '_')}-{self.version}"

    @property
    def filename(self) -> str:
        parts = zip(*((tag.interpreter, tag.abi, tag.platform) for tag in self.tags), strict=True)
        return "-".join([self.stem, *(".".join(sorted(set(part))) for part in parts)]) + ".whl"

    def record(self) -> dict[str, str]:
        """Each listed path and its hash."""
        text = (self.dist_info / "RECORD").read_text(encoding="utf-8")
        return {row[0].replace("\\", "/"): [*row, ""][1] for row in csv.reader(io.StringIO(text)) if row}

    def record_mismatches(self) -> dict[str, str]:
        """Each path on which RECORD and the content disagree, and how."""
        record = self.record()
        files = {file.relative_to(self.root).as_posix(): file for file in files_under(self.root)}
        found = {
            name: "is in RECORD but not in the wheel" for name in record.keys() - files.keys() if not name.endswith("/")
        }
        for name, file in files.items():
            if file.parent == self.dist_info and file.name in _UNHASHED:
                continue
            if name not in record:
                found[name] = "is not in RECORD"
            elif not matches_record(file, record[name]):
                found[name] = "differs from its hash in RECORD"
        return dict(sorted(found.items()))

    def pack(self, folder: Path, *, compress: bool = True, skipped: Container[Path] = ()) -> Path:
        """Write the wheel into `folder`, with a new RECORD and its metadata last."""
        dist_info, destination = self.dist_info, folder / self.filename
        files = [file for file in files_under(self.root) if file.parent != dist_info or file.name not in _UNHASHED]
        listing = io.StringIO()
        rows = csv.writer(listing, lineterminator="\n")
        with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED) as wheel:
            for file in sorted((f for f in files if f not in skipped), key=lambda f: f.is_relative_to(dist_info)):
                name = file.relative_to(self.root).as_posix()
                add_to_zip(wheel, file, name)
                rows.writerow([name, f"sha256={_record_hash(file, 'sha256')}", file.stat().st_size])
            rows.writerow([f"{dist_info.name}/RECORD", "", ""])
            (record := dist_info / "RECORD").unlink(missing_ok=True)
            record.write_text(listing.getvalue(), encoding="utf-8", newline="\n")
            add_to_zip(wheel, record, f"{dist_info.name}/RECORD")
        return destination

    def install_into(self, site: Path, skipped: Container[Path] = ()) -> None:
        """Lay out the importable files as pip would, sharing their data with this tree."""
        made: set[Path] = set()
        for file in (file for file in files_under(self.root) if file not in skipped):
            parts = file.relative_to(self.root).parts
            if parts[0].endswith(".data"):
                if len(parts) < 3 or parts[1] not in ("purelib", "platlib"):
                    continue
                parts = parts[2:]
            destination = site.joinpath(*parts)
            if destination.parent not in made:
                destination.parent.mkdir(parents=True, exist_ok=True)
                made.add(destination.parent)
            link_or_copy(file, destination)


def matches_record(file: Path, entry: str) -> bool:
    algorithm, _, expected = entry.partition("=")
    if algorithm not in hashlib.algorithms_guaranteed or not algorithm.startswith(("sha2", "sha3", "sha5")):
        return False
    return _record_hash(file, algorithm) == expected.rstrip("=")


def _record_hash(file: Path, algorithm: str) -> str:
    return base64.urlsafe_b64encode(bytes.fromhex(file_hash(file, algorithm))).decode().rstrip("=")


def unpack_wheel(file: Path, folder: Path, name: str | None = None, *, check_hashes: bool = True) -> WheelTree:
    """Unpack a wheel, refusing one that an installer or a repair tool could be misled by."""
    name = name or file.name
    filename_tags(name)
    unpack(file, folder, name=name)
    infos, tree = list(folder.glob("*.dist-info")), WheelTree(folder)
    if len(infos) != 1 or not all((infos[0] / part).is_file() for part in ("METADATA", "WHEEL", "RECORD")):
        raise BadInput(f"{name} needs one .dist-info folder with METADATA, WHEEL and RECORD.", _REBUILD)
    if link := next((file for file in files_under(folder) if file.is_symlink()), None):
        raise BadInput(f"{name} holds the link {link.relative_to(folder)}, which pip cannot install.", _REBUILD)
    try:
        canonicalize_name(tree.name, validate=True)
        _ = tree.version
        listed, tags = tree.record(), tree.tags
    except (InvalidVersion, ValueError, TypeError, csv.Error) as error:
        raise BadInput(f"{name} has unreadable metadata: {error}.", _REBUILD) from error
    if not tags or not all(re.fullmatch(r"\w+-\w+-\w+", str(tag)) for tag in tags):
        raise BadInput(f"{name} has no valid Tag in its WHEEL file.", _REBUILD)
    if outside := next((path for path in listed if safe_parts(path) is None), None):
        raise BadInput(f"{name} is refused: its RECORD names {outside!r}, outside the wheel.", _REBUILD)
    for path, problem in tree.record_mismatches().items() if check_hashes else ():
        raise BadInput(f"{name} is damaged: {path} {problem}.", _REBUILD)
    return tree
