"""Intel OpenVINO."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import LibraryRequest
from ortbuild.providers.base import NUMBER, SWITCH, TEXT, Provider, each, one_of
from ortbuild.providers.sdk import Sdk, SdkPackages, SdkQuery, absent
from ortbuild.targets import Target
from ortbuild.targets.compatibility import series
from ortbuild.targets.tables import compatibility_table


def _opens(binary: Binary) -> list[LibraryRequest]:
    if re.fullmatch(r"libopenvino\.so[.\d]*", binary.path.name):
        return [LibraryRequest("libopenvino_*_cpu_plugin.so"), LibraryRequest("libopenvino_onnx_frontend.so*")]
    if binary.path.name.lower() == "openvino.dll":
        return [LibraryRequest("openvino_*_cpu_plugin.dll"), LibraryRequest("openvino_onnx_frontend.dll")]
    return []


def _device(options: Mapping[str, str]) -> str | None:
    kind = options.get("device_type", "CPU").upper()[:3]
    return f"Intel {kind}" if kind in ("GPU", "NPU") else None


def _find_sdk(query: SdkQuery) -> Sdk:
    usual = sorted(Path("/opt/intel").glob("openvino*/runtime/cmake"), reverse=True)
    folders = query.named("", "OpenVINO_DIR") or [*usual, *Path("/usr/lib").glob("cmake/openvino*")]
    found = next((folder for folder in folders if (folder / "OpenVINOConfig.cmake").is_file()), None)
    if found:
        # ORT would give only the provider that ABI, and it passes strings to the core.
        is_old = b'set(OpenVINO_GLIBCXX_USE_CXX11_ABI "0")' in (found / "OpenVINOConfig.cmake").read_bytes()
        return Sdk((), {"OpenVINO_DIR": found.as_posix()} | ({"ORTBUILD_OLD_STRING_ABI": "ON"} if is_old else {}))
    if "CMAKE_PREFIX_PATH" in os.environ | query.source.defines:
        return Sdk()
    return Sdk((), {"OpenVINO_DIR": "<OpenVINO_DIR>"}, (absent("OpenVINOConfig.cmake", "OpenVINO_DIR", "openvino"),))


def _sdk_packages(_target: Target, ort: str) -> SdkPackages:
    rows = compatibility_table().openvino
    version = next((row for row in rows if series(ort) <= series(row.up_to)), rows[-1]).version
    return SdkPackages("openvino/cmake", wheel=f"openvino=={version}", libraries=("openvino/libs",))


PROVIDER = Provider(
    name="openvino",
    ort_name="OpenVINOExecutionProvider",
    systems=("linux", "windows"),
    distribution="onnxruntime-openvino",
    build_arguments=("--use_openvino", "CPU"),
    cmake_definitions={"onnxruntime_USE_OPENVINO": "ON", "onnxruntime_USE_OPENVINO_CPU": "ON"},
    wheel_arguments=("--use_openvino",),
    find_sdk=_find_sdk,
    home_variables=("OpenVINO_DIR",),
    sdk_packages=_sdk_packages,
    options={
        "device_type": (r"(CPU|GPU|NPU|AUTO|HETERO|MULTI)\S*", "CPU, GPU, NPU, or AUTO, HETERO or MULTI with devices"),
        "precision": one_of("FP32", "FP16", "ACCURACY"),
        "model_priority": one_of("LOW", "MEDIUM", "HIGH", "DEFAULT"),
        **each("num_of_threads num_streams", NUMBER),
        **each("disable_dynamic_shapes enable_causallm enable_dynamic_shapes enable_opencl_throttling", SWITCH),
        "enable_qdq_optimizer": SWITCH,
        **each("cache_dir device_id device_luid layout load_config reshape_input", TEXT),
    },
    library="onnxruntime_providers_openvino",
    stack=("libopenvino*", "openvino*", "libtbb*", "tbb*"),
    optional_parts=("*_gpu_plugin.*", "*_npu_*", "*tbbbind*"),
    opens=_opens,
    device=_device,
)
