"""The wheel format: checking, reading, packing and installing an unpacked wheel."""

import base64
import csv
import io
import re
import zipfile
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path

from packaging.tags import Tag, parse_tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from ortbuild.binary.archives.pack import add_to_zip
from ortbuild.binary.archives.portable_files import archive_name
from ortbuild.binary.archives.unpack import safe_parts, unpack
from ortbuild.binary.archives.zip_reuse import OriginalZip
from ortbuild.errors import BadInput
from ortbuild.files import file_hash, files_under, link_or_copy

_REBUILD = "Download or build the wheel again."
_REQUIRED_METADATA = ("METADATA", "WHEEL", "RECORD")
_RECORD_AND_SIGNATURES = ("RECORD", "RECORD.jws", "RECORD.p7s")
_IMPORTABLE_SCHEMES = ("purelib", "platlib")
# The wheel specification asks for "sha256 or better".
_STRONG_HASHES = ("sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s")

_CPYTHON_ABI = re.compile(r"cp3(?P<minor>\d+)")
_NOT_FOR_USERS = re.compile(r"_.*|tests?|examples?|docs?|benchmarks?|setup")
_VALID_TAG = re.compile(r"\w+-\w+-\w+")
_END_OF_HEADER = re.compile(r"\n(?![ \t])")  # an indented line continues the header above it


def filename_tags(name: str) -> frozenset[Tag]:
    """Return the compatibility tags in a wheel's file name."""
    try:
        _name, _version, _build, tags = parse_wheel_filename(name)
    except InvalidWheelFilename:
        raise BadInput(
            f"{name} is not a wheel's name, so pip would refuse it.",
            "Restore its original name: NAME-VERSION-PYTHON-ABI-PLATFORM.whl",
        ) from None
    return tags


def tagged_pythons(name: str) -> list[str]:
    """Return the Python versions whose ABI a wheel's file name requires. A pure or an abi3 wheel has none."""
    matches = [_CPYTHON_ABI.match(tag.abi) for tag in filename_tags(name)]
    return sorted({f"3.{match['minor']}" for match in matches if match})


def read_headers(file: Path) -> Message:
    """Read a file of email-style headers, such as METADATA or WHEEL."""
    return HeaderParser().parsestr(file.read_text(encoding="utf-8", errors="replace"))


def set_headers(file: Path, key: str, values: Iterable[str]) -> None:
    """Replace all headers named `key`, at the place of the first, and leave every other byte alone."""
    text = file.read_text(encoding="utf-8", errors="surrogateescape")
    header_block, blank_line, body = text.partition("\n\n")

    old_headers = _END_OF_HEADER.split(header_block.rstrip("\n"))
    headers = [header for header in old_headers if not header.lower().startswith(f"{key.lower()}:")]
    position = next((index for index, header in enumerate(old_headers) if header not in headers), len(headers))
    headers[position:position] = [f"{key}: {value}" for value in values]

    ending = blank_line + body if blank_line else "\n"
    file.unlink()  # it may be a hard link into the store
    file.write_text("\n".join(headers) + ending, encoding="utf-8", errors="surrogateescape", newline="\n")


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
        """The compatibility tags in its WHEEL file."""
        tags: set[Tag] = set()
        for line in read_headers(self.dist_info / "WHEEL").get_all("Tag", []):
            tags.update(parse_tag(line.strip()))
        return frozenset(tags)

    @property
    def stem(self) -> str:
        """The name and version, as the wheel's file name and its .dist-info folder spell them."""
        name = canonicalize_name(self.name).replace("-", "_")
        return f"{name}-{self.version}"

    @property
    def filename(self) -> str:
        tags = self.tags
        interpreters = _compressed_tag_set(tag.interpreter for tag in tags)
        abis = _compressed_tag_set(tag.abi for tag in tags)
        platforms = _compressed_tag_set(tag.platform for tag in tags)
        return f"{self.stem}-{interpreters}-{abis}-{platforms}.whl"

    @property
    def top_level_modules(self) -> list[str]:
        """The public packages and modules that it installs. Those named like the project are enough, if it has any."""
        names = set()
        for path in self.record():
            parts = _installed_parts(tuple(path.split("/")))
            if parts and parts[-1].endswith((".py", ".so", ".pyd")):
                names.add(parts[0] if len(parts) > 1 else parts[0].partition(".")[0])

        public = sorted(name for name in names if name.isidentifier() and not _NOT_FOR_USERS.fullmatch(name))
        namesakes = [name for name in public if canonicalize_name(name) == canonicalize_name(self.name)]
        return namesakes or public

    def record(self) -> dict[str, str]:
        """Return the hash that RECORD gives for each path. It is empty where RECORD has none."""
        text = (self.dist_info / "RECORD").read_text(encoding="utf-8")
        hashes = {}
        for row in csv.reader(io.StringIO(text)):
            if row:
                hashes[row[0].replace("\\", "/")] = row[1] if len(row) > 1 else ""
        return hashes

    def record_mismatches(self) -> dict[str, str]:
        """Return each path on which RECORD and the content disagree, with the words that say how."""
        record = self.record()
        dist_info = self.dist_info
        files = {self._member_name(file): file for file in files_under(self.root)}

        mismatches = {}
        for name in record:
            is_folder = name.endswith("/")
            if name not in files and not is_folder:
                mismatches[name] = "is in RECORD but not in the wheel"

        for name, file in files.items():
            if _is_record_or_signature(file, dist_info):
                continue
            if name not in record:
                mismatches[name] = "is not in RECORD"
            elif not _is_strong_hash(record[name]):
                mismatches[name] = "has no hash in RECORD that is sha256 or better"
            elif not matches_record(file, record[name]):
                mismatches[name] = "differs from its hash in RECORD"
        return dict(sorted(mismatches.items()))

    def pack(
        self, folder: Path, *, compress: bool = True, skipped: Container[Path] = (), original: OriginalZip | None = None
    ) -> Path:
        """Write the wheel into `folder`, with a new RECORD, and return its path."""
        destination = folder / self.filename
        compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        files = self._files_to_pack(skipped)
        record = self._write_record(files)

        with zipfile.ZipFile(destination, "w", compression) as wheel:
            for file in [*files, record]:
                add_to_zip(wheel, file, self._member_name(file), original)
        return destination

    def _member_name(self, file: Path) -> str:
        return archive_name(file.relative_to(self.root))

    def _files_to_pack(self, skipped: Container[Path]) -> list[Path]:
        """Return the files that RECORD must list, with the metadata last."""
        dist_info = self.dist_info
        files = [file for file in files_under(self.root) if not _is_record_or_signature(file, dist_info)]
        kept = [file for file in files if file not in skipped]
        return sorted(kept, key=lambda file: file.is_relative_to(dist_info))

    def _write_record(self, files: Iterable[Path]) -> Path:
        record = self.dist_info / "RECORD"
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        for file in files:
            digest = _record_digest(file, "sha256")
            writer.writerow([self._member_name(file), f"sha256={digest}", file.stat().st_size])
        writer.writerow([self._member_name(record), "", ""])

        record.unlink(missing_ok=True)  # it may be a hard link into the store
        record.write_text(text.getvalue(), encoding="utf-8", newline="\n")
        return record

    def installed_files(self) -> dict[str, Path]:
        """Return each importable file by the path that it gets in site-packages."""
        files = {}
        for file in files_under(self.root):
            parts = _installed_parts(file.relative_to(self.root).parts)
            if parts:
                files["/".join(parts)] = file
        return files

    def install_into(self, site: Path, skipped: Container[Path] = ()) -> None:
        """Lay out the importable files in `site` as pip would, as hard links to this tree where possible."""
        existing_folders: set[Path] = set()
        for path, file in self.installed_files().items():
            if file in skipped:
                continue
            destination = site / path
            if destination.parent not in existing_folders:
                destination.parent.mkdir(parents=True, exist_ok=True)
                existing_folders.add(destination.parent)
            link_or_copy(file, destination)


def _compressed_tag_set(values: Iterable[str]) -> str:
    return ".".join(sorted(set(values)))


def _is_record_or_signature(file: Path, dist_info: Path) -> bool:
    return file.name in _RECORD_AND_SIGNATURES and file.parent == dist_info


def _installed_parts(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return a member's path below site-packages. It is empty for scripts, headers and data, which go elsewhere."""
    match parts:
        case (top, *_) if not top.endswith(".data"):
            return parts
        case (_, scheme, *rest) if scheme in _IMPORTABLE_SCHEMES:
            return tuple(rest)
    return ()


def matches_record(file: Path, entry: str) -> bool:
    """Return whether a file has the hash that RECORD gives for it. A weak or unknown algorithm never matches."""
    if not _is_strong_hash(entry):
        return False
    algorithm, _, expected_digest = entry.partition("=")
    return _record_digest(file, algorithm) == expected_digest.rstrip("=")


def _is_strong_hash(entry: str) -> bool:
    algorithm, _, _digest = entry.partition("=")
    return algorithm in _STRONG_HASHES


def _record_digest(file: Path, algorithm: str) -> str:
    digest = bytes.fromhex(file_hash(file, algorithm))
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def unpack_wheel(file: Path, folder: Path, name: str | None = None, *, check_hashes: bool = True) -> WheelTree:
    """Unpack a wheel into `folder`, and refuse one that could mislead an installer or a repair tool."""
    name = name or file.name
    filename_tags(name)  # it refuses an invalid name
    unpack(file, folder, name=name)

    tree = WheelTree(folder)
    _check_layout(tree, name)
    _check_metadata(tree, name)
    if check_hashes:
        refuse_mismatches(name, tree.record_mismatches())
    return tree


def _check_layout(tree: WheelTree, name: str) -> None:
    has_one_dist_info = len(list(tree.root.glob("*.dist-info"))) == 1
    if not has_one_dist_info or not all((tree.dist_info / file).is_file() for file in _REQUIRED_METADATA):
        raise BadInput(f"{name} needs one .dist-info folder with METADATA, WHEEL and RECORD.", _REBUILD)

    for file in files_under(tree.root):
        if file.is_symlink():
            link = file.relative_to(tree.root)
            raise BadInput(f"{name} holds the link {link}, which pip cannot install.", _REBUILD)


def _check_metadata(tree: WheelTree, name: str) -> None:
    try:
        canonicalize_name(tree.name, validate=True)
        Version(tree.metadata["Version"])
        record = tree.record()
        tags = tree.tags
    except (ValueError, TypeError, csv.Error) as error:
        raise BadInput(f"{name} has unreadable metadata: {error}.", _REBUILD) from error

    if not tags or not all(_VALID_TAG.fullmatch(str(tag)) for tag in tags):
        raise BadInput(f"{name} has no valid Tag in its WHEEL file.", _REBUILD)

    for path in record:
        if safe_parts(path) is None:
            raise BadInput(f"{name} is refused: its RECORD names {path!r}, outside the wheel.", _REBUILD)


def refuse_mismatches(name: str, mismatches: Mapping[str, str], fix: str = _REBUILD) -> None:
    """Raise an error if the wheel `name` has any of the mismatches that `record_mismatches` returns."""
    if mismatches:
        first_path = min(mismatches)
        raise BadInput(f"{name} is damaged: {first_path} {mismatches[first_path]}.", fix)
