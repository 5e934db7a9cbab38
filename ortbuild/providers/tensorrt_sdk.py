"""The TensorRT with which the provider is compiled. All that the compile needs of it is checked beforehand."""

import re
from pathlib import Path

from ortbuild.binary.contents import read_binary
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.providers.sdk import (
    InstalledSdk,
    Problems,
    Sdk,
    SdkQuery,
    find_installation,
    not_found,
    read_macro,
    version_problems,
)
from ortbuild.recipe.runtime import is_false
from ortbuild.targets import numbers, series
from ortbuild.targets.source_ranges import limits_for

_LIBRARY_FOLDERS = ("", "lib/", "lib64/", "lib/x64/", "lib/*-linux-gnu/")
_INCLUDE = re.compile(r'^#include "(Nv\w+\.h)"', re.MULTILINE)
# From 10.11 on, this holds the number, and NV_TENSORRT_MAJOR only names it.
_NEWER_MAJOR_MACRO = "TRT_MAJOR_ENTERPRISE"
_FIRST_NUMBERED_ON_WINDOWS = 10


def find_sdk(query: SdkQuery) -> Sdk:
    variables = ["onnxruntime_TENSORRT_HOME", "TENSORRT_HOME"]
    homes = query.homes(option="--tensorrt_home", variables=variables, default=[Path("/usr")])
    tensorrt = find_installation(homes, "NvInferVersion.h")

    home = tensorrt.home.as_posix() if tensorrt else "<TENSORRT_HOME>"
    return Sdk(
        arguments=("--tensorrt_home", home),
        definitions={"onnxruntime_TENSORRT_HOME": home},
        problems=tuple(_sdk_problems(query, tensorrt)),
    )


def _sdk_problems(query: SdkQuery, tensorrt: InstalledSdk | None) -> list[MissingPrerequisiteError]:
    if tensorrt is None:
        return [not_found("TensorRT with its headers", variable="TENSORRT_HOME", image="cuda", fetchable=False)]

    major = read_macro(tensorrt.header, "NV_TENSORRT_MAJOR", _NEWER_MAJOR_MACRO)
    problems = list(version_problems("TensorRT", tensorrt, major, query.target.tensorrt))
    if major and not problems:
        minor = read_macro(tensorrt.header, "NV_TENSORRT_MINOR", "TRT_MINOR_ENTERPRISE")
        problems += _release_problems(query, tensorrt, f"{major}.{minor or 0}")

    missing = _missing_headers(query, tensorrt) + _missing_libraries(query, tensorrt, major)
    if missing:
        message = f"The TensorRT in {tensorrt.home} lacks {', '.join(missing)}."
        fix = "Install its development packages, such as `tensorrt-dev`, or point TENSORRT_HOME at a whole SDK."
        problems.append(MissingPrerequisiteError(message, fix))
    return problems


def _release_problems(query: SdkQuery, tensorrt: InstalledSdk, version: str) -> Problems:
    found = f"{tensorrt.home} has TensorRT {version}"
    wanted = series(query.target.tensorrt or "")
    if len(wanted) == 2 and numbers(version) > wanted:
        message = f"{found}, and the target has the older {query.target.tensorrt}: a build may not run there."
        yield MissingPrerequisiteError(message, f"Point TENSORRT_HOME at TensorRT {query.target.tensorrt}.")

    has_newer_macros = read_macro(tensorrt.header, _NEWER_MAJOR_MACRO) is not None
    if has_newer_macros and query.tensorrt_names and _NEWER_MAJOR_MACRO not in query.tensorrt_names:
        message = f"{found}, whose version the CMake code of ORT {query.ort_version} cannot read."
        yield MissingPrerequisiteError(message, "Build ORT 1.23 or later, or take TensorRT 10.10 or older.")

    # A patched tree may have been made to fit, so it is trusted.
    for limit in limits_for(query.target, [("tensorrt", version)]):
        if query.ort_version and not query.source.patches and not limit.allows(query.ort_version):
            message = f"{found}, for which ORT {query.ort_version} cannot be built."
            yield MissingPrerequisiteError(message, f"Build ORT {limit.first} or later, or take an older TensorRT.")


def _missing_headers(query: SdkQuery, tensorrt: InstalledSdk) -> list[str]:
    """The headers come in several packages, and include one another."""
    names = ["NvInfer.h", "NvInferPlugin.h"]
    if _uses_builtin_parser(query):
        names.append("NvOnnxParser.h")

    missing = []
    for name in names:  # the list grows
        header = tensorrt.header.with_name(name)
        if header.is_file():
            included = _INCLUDE.findall(header.read_text(encoding="utf-8", errors="replace"))
            names += sorted(set(included) - set(names))
        else:
            missing.append(name)
    return missing


def _missing_libraries(query: SdkQuery, tensorrt: InstalledSdk, major: int | None) -> list[str]:
    """ORT's CMake only remarks on a missing library, and the build fails when the provider is linked."""
    libraries = ["nvinfer"]
    if "nvinfer_plugin" in query.tensorrt_names:
        libraries.append("nvinfer_plugin")
    if _uses_builtin_parser(query):
        libraries.append("nvonnxparser")

    missing = []
    for library in libraries:
        name = f"lib{library}.so"
        if query.target.platform.toolchain == "msvc":
            name = f"{library}_{major}.lib" if major and major >= _FIRST_NUMBERED_ON_WINDOWS else f"{library}.lib"
        file = _find_library(tensorrt.home, name)
        binary = read_binary(file, query.target) if file else None
        if not file:
            missing.append(name)
        elif binary and major and binary.name != f"{name}.{major}":
            missing.append(f"{name}.{major} (it has {binary.name})")
    return missing


def _uses_builtin_parser(query: SdkQuery) -> bool:
    is_switched_on = not is_false(query.source.defines.get("onnxruntime_USE_TENSORRT_BUILTIN_PARSER", "ON"))
    return is_switched_on and "--use_tensorrt_oss_parser" not in query.source.args


def _find_library(home: Path, name: str) -> Path | None:
    """Look where CMake does: in the SDK, and then in the system's folders."""
    prefixes = (home, Path("/usr/local"), Path("/usr"))
    files = (file for prefix in prefixes for folder in _LIBRARY_FOLDERS for file in prefix.glob(f"{folder}{name}"))
    return next((file for file in files if file.is_file()), None)
