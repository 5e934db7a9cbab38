"""NVIDIA CUDA, with cuDNN."""

import re
from pathlib import Path

from ortbuild.binary.facts import Binary, mentions
from ortbuild.binary.loader import LibraryRequest
from ortbuild.providers import cuda_sdk
from ortbuild.providers.base import NUMBER, SWITCH, Provider, one_of
from ortbuild.targets import Target, major_version, numbers
from ortbuild.targets.libraries import cuda_libraries, gpu_stack_majors, gpu_stack_of

_LIBRARY = "onnxruntime_providers_cuda"

_STACK_STEMS = ("cudart", "cublas", "cudnn", "cufft", "curand", "cusparse", "cusolver", "nvrtc", "nvJitLink")
_LINUX_STACK = tuple(f"lib{stem}*" for stem in _STACK_STEMS)
_WINDOWS_STACK = tuple(f"{stem}*" for stem in _STACK_STEMS)

# Only the Linux names begin with `lib`.
_CUDNN = re.compile(r"(?P<lib>lib)?cudnn(\.so\.|64_)(?P<major>\d+)[.\d]*(dll)?")
_NVRTC = re.compile(r"(?P<lib>lib)?nvrtc(\.so|64_)")
_PRELOADED_LIBRARY = re.compile(r'CDLL\("(lib[\w.]+)"')
_USED_BY_PROVIDER = re.compile(r"lib(cudart|cublas|cufft|curand|nvrtc)\.")

# The libraries that cuDNN opens by name: all releases of a major version open the first kind, and only some the second.
_CUDNN_PARTS = {
    "8": ("ops_infer", "cnn_infer", "adv_infer"),
    "9": ("graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"),
}
_LATER_CUDNN_PARTS = ("ext", "engines_tensor_ir")

# The libraries whose wheel is not simply named after them.
_WHEEL_OF_LIBRARY = {"cudart": "cuda-runtime", "nvrtc": "cuda-nvrtc", "cublaslt": "cublas"}


def _opened_at_run_time(binary: Binary) -> list[LibraryRequest]:
    name = binary.path.name

    cudnn = _CUDNN.fullmatch(name)
    if cudnn:
        return _opened_by_cudnn(cudnn["major"], is_linux=bool(cudnn["lib"]))

    nvrtc = _NVRTC.match(name)
    if nvrtc:
        builtins = "libnvrtc-builtins.so.*" if nvrtc["lib"] else "nvrtc-builtins64_*.dll"
        return [LibraryRequest(builtins, optional=True)]

    if _LIBRARY in name:
        return _opened_by_provider(binary)
    return []


def _opened_by_cudnn(major: str, *, is_linux: bool) -> list[LibraryRequest]:
    def file_name(part: str) -> str:
        return f"libcudnn_{part}.so.{major}" if is_linux else f"cudnn_{part}64_{major}.dll"

    nvrtc = "libnvrtc.so.*" if is_linux else "nvrtc64_*_0.dll"
    requests = [LibraryRequest(file_name(part)) for part in _CUDNN_PARTS.get(major, ())]
    requests += [LibraryRequest(file_name(part), if_available=True) for part in _LATER_CUDNN_PARTS]
    requests.append(LibraryRequest(nvrtc, if_available=True))
    return requests


def _opened_by_provider(binary: Binary) -> list[LibraryRequest]:
    imported_majors = gpu_stack_majors([*binary.needed, *binary.delayed])
    if "cuda" not in imported_majors:
        # Up to 1.15, the wheel's Python code loads CUDA for the provider.
        return _preloaded_by(binary.path.with_name("_ld_preload.py"))
    if "cudnn" in imported_majors or not mentions(binary.path, b"cudnnCreate"):
        return []

    # From 1.28 the provider opens these itself: cuDNN for every Conv, and cuFFT and NVRTC for a few operators.
    is_linux = binary.format == "elf"
    requests = [LibraryRequest("libcudnn.so.9" if is_linux else "cudnn64_9.dll")]
    for name in cuda_libraries(imported_majors["cuda"]):
        is_for_this_system = name.startswith("lib") == is_linux
        if is_for_this_system and ("cufft" in name or "nvrtc" in name):
            requests.append(LibraryRequest(name, optional=True))
    return requests


def _preloaded_by(script: Path) -> list[LibraryRequest]:
    if not script.exists():
        return []
    requests = []
    for name in _PRELOADED_LIBRARY.findall(script.read_text(errors="replace")):
        stack = gpu_stack_of(name)
        if stack and stack.part in ("cuda", "cudnn"):
            requests.append(LibraryRequest(name))
    return requests


def package_with(library: str, cuda: int) -> str:
    """Return the requirement for NVIDIA's wheel that has one of the toolkit's libraries."""
    stem = re.sub(r"(\.so|64_).*", "", library.lower().removeprefix("lib"))
    project = "nvidia-" + _WHEEL_OF_LIBRARY.get(stem, stem)
    if cuda < 13:
        return f"{project}-cu{cuda}"

    # From CUDA 13 on, the wheel's name has no suffix and its version is the library's own.
    if "nvrtc" in stem:
        return f"{project}=={cuda}.*"  # nvrtc64_130_0.dll runs the major and the minor number together
    library_major = major_version(library.replace("64_", "_"))
    return f"{project}=={library_major}.*"


def runtime_packages(cuda: int, cudnn: int) -> list[str]:
    """Return the requirements for the wheels with every library that the provider may load."""
    libraries = [name for name in cuda_libraries(cuda) if _USED_BY_PROVIDER.match(name)]
    requirements = [package_with(library, cuda) for library in libraries]
    requirements.append(f"nvidia-cudnn-cu{cuda}=={cudnn}.*")
    return requirements


def cross_compiles(target: Target, builder: Target) -> bool:
    """From CUDA 12 on, there are packages of nvcc for x86-64 and of NVIDIA's libraries for Arm."""
    return builder.arch == "x86_64" and target.arch == "aarch64" and numbers(target.cuda or "") >= (12,)


_OPTIONS = {
    "arena_extend_strategy": one_of("kNextPowerOfTwo", "kSameAsRequested"),
    "cudnn_conv_algo_search": one_of("EXHAUSTIVE", "HEURISTIC", "DEFAULT"),
    "device_id": NUMBER,
    "gpu_mem_limit": NUMBER,
    "sdpa_kernel": NUMBER,
    "tunable_op_max_tuning_duration_ms": NUMBER,
    "cudnn_conv1d_pad_to_nc1d": SWITCH,
    "cudnn_conv_use_max_workspace": SWITCH,
    "do_copy_in_default_stream": SWITCH,
    "enable_cuda_graph": SWITCH,
    "enable_cudnn": SWITCH,
    "enable_skip_layer_norm_strict_mode": SWITCH,
    "fuse_conv_bias": SWITCH,
    "prefer_nhwc": SWITCH,
    "tunable_op_enable": SWITCH,
    "tunable_op_tuning_enable": SWITCH,
    "use_ep_level_unified_stream": SWITCH,
    "use_tf32": SWITCH,
    "has_user_compute_stream": SWITCH,
}

PROVIDER = Provider(
    name="cuda",
    ort_name="CUDAExecutionProvider",
    systems=("linux", "windows"),
    distribution="onnxruntime-gpu",
    build_arguments=("--use_cuda",),
    cmake_definitions={"onnxruntime_USE_CUDA": "ON"},
    optional_definitions={
        # These kernels stop the configure step before CUDA 12.8, and need far more memory than a job is given.
        "onnxruntime_USE_FP4_QMOE": "OFF",
        # build.py gives flash attention threads of its own, and the number of jobs assumes one each.
        "onnxruntime_FLASH_NVCC_THREADS": "1",
    },
    wheel_arguments=("--wheel_name_suffix=gpu",),
    reduction_arguments=("--use_cuda",),
    cmake_languages=("CUDA",),
    gib_per_job=6,
    find_sdk=cuda_sdk.find_sdk,
    home_variables=("onnxruntime_CUDA_HOME", "onnxruntime_CUDNN_HOME"),
    sdk_packages=cuda_sdk.sdk_packages,
    cross_sdk="cuda-toolkit",
    cross_compiles=cross_compiles,
    target_keys=("cuda", "cudnn"),
    options=_OPTIONS,
    added_operators={
        "*": ("ai.onnx:MemcpyFromHost", "ai.onnx:MemcpyToHost", "Cast"),
        "Conv": ("com.microsoft:FusedConv",),
        "MatMul": ("Gemm", "com.microsoft:FusedMatMul"),
        "Add Softmax": ("com.microsoft:BiasSoftmax",),
        "MatMul Softmax Transpose": ("com.microsoft:Attention",),
        "Dropout": ("com.microsoft:BiasDropout",),
        # The CPU provider fuses these in float32 only.
        "Erf": ("com.microsoft:Gelu", "com.microsoft:BiasGelu"),
        "Gelu": ("com.microsoft:BiasGelu", "com.microsoft:FastGelu"),
        "Tanh": ("com.microsoft:FastGelu",),
        "Sigmoid": ("com.microsoft:QuickGelu",),
        "ReduceMean": ("LayerNormalization", "SimplifiedLayerNormalization"),
        "LayerNormalization": ("com.microsoft:SkipLayerNormalization", "com.microsoft:EmbedLayerNormalization"),
    },
    library=_LIBRARY,
    stack=_LINUX_STACK + _WINDOWS_STACK,
    opens=_opened_at_run_time,
    device=lambda options: "NVIDIA GPU",
    # The codes mean: the driver is a stub; it is missing or too old; there is no device.
    no_driver_error=r"CUDA failure (34|35|100):",
)
