"""Intel OpenVINO."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import LibraryRequest
from ortbuild.providers.base import NUMBER, SWITCH, TEXT, OptionType, Provider, one_of
from ortbuild.providers.sdk import PackageRequest, Sdk, SdkPackages, SdkQuery, not_found
from ortbuild.targets import numbers
from ortbuild.targets.compatibility import openvino_for

_LINUX_CORE = re.compile(r"libopenvino\.so[.\d]*")
_CMAKE_CONFIG = "OpenVINOConfig.cmake"
_USES_OLD_STRING_ABI = b'set(OpenVINO_GLIBCXX_USE_CXX11_ABI "0")'


def _opened_at_run_time(binary: Binary) -> list[LibraryRequest]:
    """OpenVINO's core opens its CPU plugin and its ONNX front end by name."""
    if _LINUX_CORE.fullmatch(binary.path.name):
        return [LibraryRequest("libopenvino_*_cpu_plugin.so"), LibraryRequest("libopenvino_onnx_frontend.so*")]
    if binary.path.name.lower() == "openvino.dll":
        return [LibraryRequest("openvino_*_cpu_plugin.dll"), LibraryRequest("openvino_onnx_frontend.dll")]
    return []


def _needed_device(options: Mapping[str, str]) -> str | None:
    device_type = options.get("device_type", "CPU").upper()
    for kind in ("GPU", "NPU"):
        if device_type.startswith(kind):
            return f"Intel {kind}"
    return None


def _find_sdk(query: SdkQuery) -> Sdk:
    usual_folders = sorted(Path("/opt/intel").glob("openvino*/runtime/cmake"), reverse=True)
    usual_folders += Path("/usr/lib").glob("cmake/openvino*")
    for folder in query.homes(variables=["OpenVINO_DIR"], default=usual_folders):
        if (folder / _CMAKE_CONFIG).is_file():
            return _sdk_in(folder)

    # CMake may still find it there.
    if "CMAKE_PREFIX_PATH" in os.environ or "CMAKE_PREFIX_PATH" in query.source.defines:
        return Sdk()

    problem = not_found(_CMAKE_CONFIG, variable="OpenVINO_DIR", image="openvino")
    return Sdk(definitions={"OpenVINO_DIR": "<OpenVINO_DIR>"}, problems=(problem,))


def _sdk_in(folder: Path) -> Sdk:
    definitions = {"OpenVINO_DIR": folder.as_posix()}
    # ONNX Runtime would compile only the provider with the old ABI, although the provider passes strings to its core.
    if _USES_OLD_STRING_ABI in (folder / _CMAKE_CONFIG).read_bytes():
        definitions["ORTBUILD_OLD_STRING_ABI"] = "ON"
    return Sdk(definitions=definitions)


def _sdk_packages(request: PackageRequest) -> SdkPackages:
    version = openvino_for(request.ort_version)
    if numbers(version) < numbers(request.oldest_openvino):
        version = f"{request.oldest_openvino}.*"
    return SdkPackages(home="openvino/cmake", wheel=f"openvino=={version}", libraries=("openvino/libs",))


_DEVICE_TYPE = OptionType(
    pattern=r"(CPU|GPU|NPU|AUTO|HETERO|MULTI)\S*",
    description="CPU, GPU, NPU, or AUTO, HETERO or MULTI with devices",
)
_OPTIONS = {
    "device_type": _DEVICE_TYPE,
    "precision": one_of("FP32", "FP16", "ACCURACY"),
    "model_priority": one_of("LOW", "MEDIUM", "HIGH", "DEFAULT"),
    "num_of_threads": NUMBER,
    "num_streams": NUMBER,
    "disable_dynamic_shapes": SWITCH,
    "enable_causallm": SWITCH,
    "enable_dynamic_shapes": SWITCH,
    "enable_opencl_throttling": SWITCH,
    "enable_qdq_optimizer": SWITCH,
    "cache_dir": TEXT,
    "device_id": TEXT,
    "device_luid": TEXT,
    "layout": TEXT,
    "load_config": TEXT,
    "reshape_input": TEXT,
}

PROVIDER = Provider(
    name="openvino",
    ort_name="OpenVINOExecutionProvider",
    systems=("linux", "windows"),
    plugin_distribution="onnxruntime-ep-openvino",
    distribution="onnxruntime-openvino",
    build_arguments=("--use_openvino", "CPU"),
    cmake_definitions={
        "onnxruntime_USE_OPENVINO": "ON",
        "onnxruntime_USE_OPENVINO_CPU": "ON",
        "onnxruntime_USE_OPENVINO_DEVICE": "CPU",
        "onnxruntime_USE_FULL_PROTOBUF": "ON",
        "Protobuf_USE_STATIC_LIBS": "ON",
    },
    wheel_arguments=("--use_openvino",),
    find_sdk=_find_sdk,
    home_variables=("OpenVINO_DIR",),
    sdk_packages=_sdk_packages,
    options=_OPTIONS,
    library="onnxruntime_providers_openvino",
    stack=("libopenvino*", "openvino*", "libtbb*", "tbb*"),
    optional_parts=("*_gpu_plugin.*", "*_npu_*", "*tbbbind*"),
    opens=_opened_at_run_time,
    device=_needed_device,
)
