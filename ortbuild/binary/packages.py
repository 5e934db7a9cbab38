"""What a wheel, a conda or a Debian package says about itself: its name, version and licence."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from packaging.utils import canonicalize_name

from ortbuild.binary.wheel import read_headers
from ortbuild.files import files_under, read_json

NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice|authors", re.IGNORECASE)
GRAFTS = "grafted.json"
"""Lies among an artifact's licences, and lists the libraries that a repair added."""
DEBIAN_OWNERS = "debian-owners.json"
"""Lies at the top of a Debian root, with the package and the version for each library's name."""


@dataclass(frozen=True)
class Package:
    name: str
    version: str | None
    license: str | None
    purl: str | None
    notices: tuple[Path, ...] = ()
    """The files with its licence's text."""


def of_dist_info(folder: Path) -> Package:
    headers = read_headers(folder / "METADATA")
    name, version, stated = canonicalize_name(headers["Name"]), headers["Version"], headers.get("License", "").strip()
    classes = [each.rpartition(" :: ")[2] for each in headers.get_all("Classifier", []) if each.startswith("License")]
    # Some put the whole text into that field.
    licence = headers["License-Expression"] or (stated if "\n" not in stated else "") or ", ".join(classes) or None
    notices = (f for f in files_under(folder) if NOTICE.search(f.relative_to(folder).as_posix()) and f.name != GRAFTS)
    return Package(name, version, licence, f"pkg:pypi/{name}@{quote(version)}", tuple(notices))


def conda_packages(prefix: Path, file_names: set[str]) -> Iterator[Package]:
    """Those in a prefix of ortbuild's that have a file of one of these names."""
    for listing in sorted(prefix.glob("conda-meta/*/paths.json")):
        if any(entry["_path"].rpartition("/")[2] in file_names for entry in json.loads(listing.read_bytes())["paths"]):
            index, licences = json.loads(listing.with_name("index.json").read_bytes()), listing.with_name("licenses")
            purl = f"pkg:conda/{index['name']}@{quote(index['version'])}?build={quote(index['build'])}"
            notices = tuple(files_under(licences)) if licences.is_dir() else ()
            yield Package(index["name"], index["version"], index.get("license"), purl, notices)


def package_of(file: Path) -> Package | None:
    """The installed or unpacked package that a file belongs to."""
    for folder in file.parents[:5]:
        entry = f"\n{file.relative_to(folder).as_posix()},".encode()
        for record in sorted(folder.glob("*.dist-info/RECORD")):
            if entry in b"\n" + record.read_bytes():
                return of_dist_info(record.parent)
        if package := next(conda_packages(folder, {file.name}), None):
            return package
        if owner := read_json(folder / DEBIAN_OWNERS, {}).get(file.name):
            name, version = owner
            notices = tuple(folder.glob(f"usr/share/doc/{name}/copyright"))
            return Package(name, version, None, f"pkg:deb/debian/{quote(name)}@{quote(version)}", notices)
    return None


def notices_by_name(package: Package) -> dict[str, Path]:
    """Under names that can share one folder."""
    found: dict[str, Path] = {}
    for file in package.notices:
        found[f"{len(found)}-{file.name}" if file.name in found else file.name] = file
    return found
