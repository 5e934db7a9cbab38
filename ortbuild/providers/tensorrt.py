"""NVIDIA TensorRT."""

import re
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import LibraryRequest
from ortbuild.providers.base import NUMBER, SWITCH, TEXT, Provider, each
from ortbuild.providers.cuda import cross_compiles
from ortbuild.providers.sdk import Sdk, SdkQuery, absent, find_header, macro, other_major

_LIBRARY = "onnxruntime_providers_tensorrt"


def _opens(binary: Binary) -> list[LibraryRequest]:
    if found := re.fullmatch(r"(lib)?nvinfer(\.so\.|_)(\d+)[.\d]*(dll)?", binary.path.name):
        return [LibraryRequest(f"{found[1] or ''}nvinfer_builder_resource*")]
    core = [name for name in binary.needed if re.fullmatch(r"libnvinfer\.so\.\d+|nvinfer_\d+\.dll", name)]
    plugins = [name.replace("nvinfer", "nvinfer_plugin") for name in core if _LIBRARY in binary.path.name]
    return [LibraryRequest(name, optional=True) for name in plugins if name not in binary.needed]


def _find_sdk(query: SdkQuery) -> Sdk:
    homes = query.named("--tensorrt_home", "onnxruntime_TENSORRT_HOME", "TENSORRT_HOME") or [Path("/usr")]
    if found := find_header(homes, "NvInferVersion.h"):
        major = macro(found[1], "NV_TENSORRT_MAJOR", "TRT_MAJOR_ENTERPRISE")
        problems = other_major("TensorRT", found[0], major, query.target.tensorrt, "TENSORRT_HOME")
    else:
        problems = [absent("TensorRT with its headers", "TENSORRT_HOME", "cuda", fetchable=False)]
    home = found[0].as_posix() if found else "<TENSORRT_HOME>"
    return Sdk(("--tensorrt_home", home), {"onnxruntime_TENSORRT_HOME": home}, tuple(problems))


_SWITCHES = """bf16_enable build_heuristics_enable context_memory_sharing_enable cuda_graph_enable detailed_build_log
dla_enable dump_ep_context_model dump_subgraphs engine_cache_enable engine_decryption_enable engine_hw_compatible
force_sequential_engine_build force_timing_cache fp16_enable int8_enable int8_use_native_calibration_table
layer_norm_fp32_fallback load_user_initializer sparsity_enable timing_cache_enable weight_stripped_engine_enable"""
_NUMBERS = """auxiliary_streams builder_optimization_level dla_core ep_context_embed_mode max_partition_iterations
max_workspace_size min_subgraph_size"""
_TEXTS = """engine_cache_path engine_cache_prefix engine_decryption_lib_path ep_context_file_path extra_plugin_lib_paths
int8_calibration_table_name onnx_model_folder_path op_types_to_exclude preview_features profile_max_shapes
profile_min_shapes profile_opt_shapes tactic_sources timing_cache_path"""

PROVIDER = Provider(
    name="tensorrt",
    ort_name="TensorrtExecutionProvider",
    aliases=("trt",),
    systems=("linux", "windows"),
    distribution="onnxruntime-gpu",
    builds_on=("cuda",),
    build_arguments=("--use_tensorrt",),
    cmake_definitions={"onnxruntime_USE_TENSORRT": "ON", "onnxruntime_USE_TENSORRT_BUILTIN_PARSER": "ON"},
    find_sdk=_find_sdk,
    home_variables=("onnxruntime_TENSORRT_HOME",),
    cross_sdk="jetpack",
    cross_compiles=cross_compiles,
    target_keys=("tensorrt",),
    options={
        "device_id": NUMBER,
        "has_user_compute_stream": SWITCH,
        **each(_SWITCHES, SWITCH, "trt_"),
        **each(_NUMBERS, NUMBER, "trt_"),
        **each(_TEXTS, TEXT, "trt_"),
    },
    library=_LIBRARY,
    stack=("*nvinfer*", "*nvonnxparser*"),
    opens=_opens,
    device=lambda options: "NVIDIA GPU",
)
