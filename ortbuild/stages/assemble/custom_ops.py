"""Putting the user's custom operator libraries where apps and the proof find them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.layout import CUSTOM_OPS

_INIT_TEMPLATE = '''"""The operator libraries that ship with this build of ONNX Runtime."""

import os

LIBRARIES = [os.path.join(os.path.dirname(os.path.abspath(__file__)), name) for name in {names!a}]


def register(session_options):
    """Make the operators known to sessions that are created with these options."""
    for library in LIBRARIES:
        session_options.register_custom_ops_library(library)
    return session_options
'''


def add_custom_ops_to_package(package: Path, libraries: Sequence[Path]) -> None:
    """Create the subpackage onnxruntime.custom_ops, with the libraries and a function that registers them."""
    if not libraries:
        return
    subpackage = package / CUSTOM_OPS
    _copy_libraries(libraries, subpackage)

    source = _INIT_TEMPLATE.format(names=[library.name for library in libraries])
    (subpackage / "__init__.py").write_text(source, encoding="ascii", newline="\n")


def add_custom_ops_to_sdk(sdk: Path, libraries: Sequence[Path]) -> None:
    if libraries:
        _copy_libraries(libraries, sdk / "lib" / CUSTOM_OPS)


def _copy_libraries(libraries: Sequence[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for library in libraries:
        shutil.copyfile(library, folder / library.name)
