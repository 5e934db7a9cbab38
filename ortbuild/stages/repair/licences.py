"""A library that a repair adds comes with its licence, and with a note of where it is from."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from ortbuild.binary.archive import sole_folder
from ortbuild.binary.contents import Contents
from ortbuild.binary.packages import GRAFTS, notices_by_name, package_of
from ortbuild.files import read_json, replacing, write_atomically


def credit(contents: Contents, libraries: Iterable[Path]) -> None:
    home = contents.wheel.dist_info if contents.wheel else contents.frozen_folder or sole_folder(contents.root)
    grafts = read_json(home / "licenses" / GRAFTS, {})
    for library in libraries:
        grafts[library.name] = None
        if package := package_of(library):
            grafts[library.name] = {key: getattr(package, key) for key in ("name", "version", "license", "purl")}
            for name, notice in notices_by_name(package).items():
                with replacing(home / "licenses" / Path(package.name).name / name) as draft:
                    shutil.copyfile(notice, draft)
    write_atomically(home / "licenses" / GRAFTS, json.dumps(grafts, indent=2, sort_keys=True) + "\n")
