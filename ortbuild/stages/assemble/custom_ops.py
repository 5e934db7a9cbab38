"""The user's operator libraries, placed where apps and the proof find them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.layout import CUSTOM_OPS

_MODULE = '''"""The operator libraries that ship with this build of ONNX Runtime."""

import os

LIBRARIES = [os.path.join(os.path.dirname(os.path.abspath(__file__)), name) for name in {names!a}]


def register(session_options):
    """Make the operators known to sessions that are created with these options."""
    for library in LIBRARIES:
        session_options.register_custom_ops_library(library)
    return session_options
'''


def add_to_package(package: Path, libraries: Sequence[Path]) -> None:
    if libraries:
        _copy(libraries, package / CUSTOM_OPS)
        module = _MODULE.format(names=[library.name for library in libraries])
        (package / CUSTOM_OPS / "__init__.py").write_text(module, encoding="ascii", newline="\n")


def add_to_sdk(sdk: Path, libraries: Sequence[Path]) -> None:
    _copy(libraries, sdk / "lib" / CUSTOM_OPS)


def _copy(libraries: Sequence[Path], folder: Path) -> None:
    for library in libraries:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(library, folder / library.name)
