"""A library that a repair adds comes with its licence, and with a note of where it is from."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from ortbuild.binary.archives.unpack import sole_folder
from ortbuild.binary.contents import Contents
from ortbuild.binary.origins.licences import standard_texts
from ortbuild.binary.origins.packages import GRAFTS, Package, notices_by_name, package_of
from ortbuild.binary.origins.third_party import known_library
from ortbuild.errors import BadInput
from ortbuild.files import read_json, replacing, write_atomically


def add_licences(contents: Contents, libraries: Iterable[Path]) -> None:
    """Copy the licences of the libraries' packages into the artifact, and add the libraries to its list of grafts."""
    licences_folder = _metadata_folder(contents) / "licenses"
    if not licences_folder.resolve().is_relative_to(contents.root.resolve()):
        link = contents.relative(licences_folder)
        raise BadInput(f"{link} is a link that leads out of {contents.name}.", "Replace it with a folder.")
    grafts_file = licences_folder / GRAFTS
    grafts = read_json(grafts_file, {})

    for library in libraries:
        package = package_of(library) or known_library(library.name, library)
        if package is None:
            grafts[library.name] = None
            continue
        grafts[library.name] = {
            "name": package.name,
            "version": package.version,
            "license": package.license,
            "purl": package.purl,
        }
        _copy_notices(package, licences_folder)

    write_atomically(grafts_file, json.dumps(grafts, indent=2, sort_keys=True) + "\n")


def _metadata_folder(contents: Contents) -> Path:
    if contents.wheel:
        return contents.wheel.dist_info
    if contents.frozen_folder:
        return contents.frozen_folder
    return sole_folder(contents.root)


def _copy_notices(package: Package, licences_folder: Path) -> None:
    package_folder = licences_folder / Path(package.name).name
    for name, notice in notices_by_name(package).items():
        with replacing(package_folder / name) as draft:
            shutil.copyfile(notice, draft)
    if package.needs_standard_texts:
        for identifier, text in standard_texts(package.license).items():
            write_atomically(package_folder / f"{identifier}.txt", text)
