"""Putting the user's custom operator libraries where apps and the proof find them."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.archives.portable_files import looks_like_a_program
from ortbuild.binary.contents import is_library_name
from ortbuild.binary.layout import CUSTOM_OP_PACKAGES, CUSTOM_OPS
from ortbuild.binary.origins.packages import NOTICE
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs.wheels.operator_packages import OperatorPackage

_INIT_TEMPLATE = '''"""The operator libraries that ship with this build of ONNX Runtime."""

import os

LIBRARIES = [os.path.join(os.path.dirname(os.path.abspath(__file__)), name) for name in {names!a}]


def register(session_options):
    """Make the operators known to sessions that are created with these options."""
    for library in LIBRARIES:
        session_options.register_custom_ops_library(library)
    return session_options
'''


def add_custom_ops_to_package(package: Path, files: Sequence[Path], packages: Sequence[OperatorPackage]) -> None:
    """Create the subpackage onnxruntime.custom_ops, with the libraries and a function that registers them."""
    libraries = [*files, *(library for package in packages for library in package.libraries)]
    if not libraries:
        return
    subpackage = package / CUSTOM_OPS
    _copy_libraries(libraries, subpackage)
    if packages:
        _describe_packages(packages, subpackage)

    source = _INIT_TEMPLATE.format(names=[library.name for library in libraries])
    (subpackage / "__init__.py").write_text(source, encoding="ascii", newline="\n")


def _describe_packages(packages: Sequence[OperatorPackage], subpackage: Path) -> None:
    """Keep each package's licence, and say which library it gave, so that `verify` can fetch it for the reference."""
    pins = {library.name: package.pin for package in packages for library in package.libraries}
    (subpackage / CUSTOM_OP_PACKAGES).write_text(json.dumps(pins), encoding="ascii")
    for package in packages:
        for file in files_under(package.folder):
            if NOTICE.search(file.name):
                licences = subpackage / "licenses" / package.wheel.project
                licences.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, licences / file.name)


def add_custom_ops_to_sdk(sdk: Path, libraries: Sequence[Path]) -> None:
    if libraries:
        _copy_libraries(libraries, sdk / "lib" / CUSTOM_OPS)


def _copy_libraries(libraries: Sequence[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    copied = set()
    for library in libraries:
        if not is_library_name(library.name) and not looks_like_a_program(library):
            raise BadInput(f"`custom_ops` matches {library}, which is not a library.", "Narrow the pattern.")
        if library.name in copied:
            raise BadInput(f"`custom_ops` has two libraries that are named {library.name}.", "Leave one out.")
        copied.add(library.name)
        shutil.copyfile(library, folder / library.name)
