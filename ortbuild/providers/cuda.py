"""NVIDIA CUDA, with cuDNN."""

import re

from ortbuild.binary.facts import Binary, mentions
from ortbuild.binary.loader import Wanted
from ortbuild.providers.base import Provider
from ortbuild.targets.libraries import cuda_libraries, gpu_stack_of

_LIBRARY = "onnxruntime_providers_cuda"
_CUDNN_PARTS = {
    "8": ("ops_infer", "cnn_infer", "adv_infer"),
    "9": ("graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"),
}


def _opens(binary: Binary) -> list[Wanted]:
    if found := re.fullmatch(r"(lib)?cudnn(\.so\.|64_)(\d+)[.\d]*(dll)?", binary.path.name):
        template = "libcudnn_{}.so.{}" if found[1] else "cudnn_{}64_{}.dll"
        return [Wanted(template.format(part, found[3])) for part in _CUDNN_PARTS.get(found[3], ())]
    if _LIBRARY not in binary.path.name:
        return []
    stacks = dict(stack for name in (*binary.needed, *binary.delayed) if (stack := gpu_stack_of(name)) and stack[1])
    if "cuda" not in stacks:
        # Up to 1.15, the wheel's Python code loads CUDA in the library's stead.
        preload = binary.path.with_name("_ld_preload.py")
        names = re.findall(r'CDLL\("(lib[\w.]+)"', preload.read_text(errors="replace")) if preload.exists() else []
        return [Wanted(name) for name in names if (gpu_stack_of(name) or ("", 0))[0] in ("cuda", "cudnn")]
    # From 1.28 the provider opens these itself: cuDNN for every Conv, the others for a few operators.
    if "cudnn" in stacks or not mentions(binary.path, b"cudnnCreate"):
        return []
    is_elf = binary.format == "elf"
    names = [name for name in cuda_libraries(stacks["cuda"]) if name.startswith("lib") == is_elf]
    rare = [Wanted(name, optional=True) for name in names if "cufft" in name or "nvrtc" in name]
    return [Wanted("libcudnn.so.9" if is_elf else "cudnn64_9.dll"), *rare]


PROVIDER = Provider(
    name="cuda",
    ort_name="CUDAExecutionProvider",
    systems=("linux", "windows"),
    distribution="onnxruntime-gpu",
    build_arguments=("--use_cuda",),
    cmake_definitions={"onnxruntime_USE_CUDA": "ON"},
    wheel_arguments=("--wheel_name_suffix=gpu",),
    added_operators={
        "*": ("ai.onnx:MemcpyFromHost", "ai.onnx:MemcpyToHost", "Cast"),
        "Conv": ("com.microsoft:FusedConv",),
        "MatMul": ("Gemm", "com.microsoft:FusedMatMul"),
        "Softmax": ("com.microsoft:BiasSoftmax", "com.microsoft:Attention"),
        "Dropout": ("com.microsoft:BiasDropout",),
        # The CPU provider fuses these in float32 only.
        "Erf": ("com.microsoft:Gelu", "com.microsoft:BiasGelu"),
        "Tanh": ("com.microsoft:FastGelu",),
        "Sigmoid": ("com.microsoft:QuickGelu",),
        "ReduceMean": ("LayerNormalization", "SimplifiedLayerNormalization"),
        "LayerNormalization": ("com.microsoft:SkipLayerNormalization", "com.microsoft:EmbedLayerNormalization"),
    },
    library=_LIBRARY,
    stack=tuple(
        f"{prefix}{part}*"
        for prefix in ("lib", "")
        for part in ("cudart", "cublas", "cudnn", "cufft", "curand", "cusparse", "cusolver", "nvrtc", "nvJitLink")
    ),
    opens=_opens,
    device=lambda options: "NVIDIA GPU",
)
