"""Lay a published SDK out like a compiled one, with CMake and pkg-config files that fit it.

The published files do not: upstream's name folders that its archive lacks, and conda-forge's miss its headers.
"""

import filecmp
import shutil
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.packages import NOTICE
from ortbuild.binary.portable_files import make_link
from ortbuild.files import files_under
from ortbuild.targets import Target

C_HEADER = "onnxruntime_c_api.h"

_CMAKE_CONFIG = """get_filename_component(_onnxruntime_root "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
if(NOT TARGET onnxruntime::onnxruntime)
  add_library(onnxruntime::onnxruntime SHARED IMPORTED)
  set_target_properties(onnxruntime::onnxruntime PROPERTIES
    IMPORTED_LOCATION "${{_onnxruntime_root}}/lib/{library}"
    IMPORTED_IMPLIB "${{_onnxruntime_root}}/lib/onnxruntime.lib"
    INTERFACE_INCLUDE_DIRECTORIES "${{_onnxruntime_root}}/include/onnxruntime")
  if(EXISTS "${{_onnxruntime_root}}/lib/libstdc++.so.6")
    target_link_libraries(onnxruntime::onnxruntime INTERFACE "${{_onnxruntime_root}}/lib/libstdc++.so.6")
  endif()
endif()
"""
_CMAKE_VERSION = """set(PACKAGE_VERSION "{version}")
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""
_PKG_CONFIG = """prefix=${{pcfiledir}}/../..

Name: onnxruntime
Description: ONNX Runtime
Version: {version}
Libs: -L${{prefix}}/lib -lonnxruntime
Cflags: -I${{prefix}}/include/onnxruntime
"""


def lay_out_sdk(published: Path, version: str, target: Target, sdk: Path) -> None:
    """Copy the headers, libraries and licences from `published` into the new folder `sdk`."""
    runtime = Contents(published, published.name, target).runtime
    assert runtime, "the fetch has checked it"
    _copy_headers(published, sdk / "include" / "onnxruntime")

    not_for_programs = shutil.ignore_patterns("cmake", "pkgconfig", "*.pdb", "*.dSYM")
    shutil.copytree(runtime.path.parent, sdk / "lib", symlinks=True, ignore=not_for_programs)
    if target.os != "windows":
        _link_other_names(sdk / "lib" / runtime.path.name)
    for file in files_under(published):
        if NOTICE.search(file.name) and file.suffix != ".h":
            shutil.copyfile(file, sdk / file.name)

    build_files = {
        "cmake/onnxruntime/onnxruntimeConfig.cmake": _CMAKE_CONFIG.format(
            library=(sdk / "lib" / runtime.path.name).resolve().name
        ),
        "cmake/onnxruntime/onnxruntimeConfigVersion.cmake": _CMAKE_VERSION.format(version=version),
        "pkgconfig/libonnxruntime.pc": _PKG_CONFIG.format(version=version),
    }
    for name, text in build_files.items():
        file = sdk / "lib" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8", newline="\n")


def _link_other_names(library: Path) -> None:
    """Replace the copies of the library under its shorter names by links."""
    files = [file for file in library.parent.iterdir() if file.is_file() and not file.is_symlink()]
    copies = [file for file in files if filecmp.cmp(file, library, shallow=False)]
    *others, kept = sorted(copies, key=lambda file: len(file.name))
    for file in others:
        file.unlink()
        make_link(file, kept.name)


def _copy_headers(published: Path, headers: Path) -> None:
    """The public headers go to the top. conda-forge has them in core/session, among ONNX Runtime's inner ones."""
    public_headers = min(published.rglob(C_HEADER), key=lambda header: len(header.parts)).parent
    shutil.copytree(public_headers, headers)
    for header in published.rglob("cpu_provider_factory.h"):
        shutil.copyfile(header, headers / header.name)
