"""NVIDIA CUDA, with cuDNN."""

import re
from pathlib import Path

from ortbuild import process
from ortbuild.binary.facts import Binary, mentions
from ortbuild.binary.loader import LibraryRequest
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.providers.base import NUMBER, SWITCH, Provider, each, one_of
from ortbuild.providers.sdk import Sdk, SdkPackages, SdkQuery, absent, find_header, macro, other_major
from ortbuild.targets import Target, numbers
from ortbuild.targets.libraries import cuda_libraries, gpu_stack_of

_LIBRARY = "onnxruntime_providers_cuda"
_CUDNN_PARTS = {
    "8": ("ops_infer", "cnn_infer", "adv_infer"),
    "9": ("graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"),
}


def _opens(binary: Binary) -> list[LibraryRequest]:
    if found := re.fullmatch(r"(lib)?cudnn(\.so\.|64_)(\d+)[.\d]*(dll)?", binary.path.name):
        template = "libcudnn_{}.so.{}" if found[1] else "cudnn_{}64_{}.dll"
        later = [template.format(part, found[3]) for part in ("ext", "engines_tensor_ir")]
        later.append("libnvrtc.so.*" if found[1] else "nvrtc64_*_0.dll")
        parts = [LibraryRequest(template.format(part, found[3])) for part in _CUDNN_PARTS.get(found[3], ())]
        return [*parts, *(LibraryRequest(name, if_at_hand=True) for name in later)]
    if found := re.match(r"(lib)?nvrtc(\.so|64_)", binary.path.name):
        return [LibraryRequest("libnvrtc-builtins.so.*" if found[1] else "nvrtc-builtins64_*.dll", optional=True)]
    if _LIBRARY not in binary.path.name:
        return []
    stacks = dict(stack for name in (*binary.needed, *binary.delayed) if (stack := gpu_stack_of(name)) and stack[1])
    if "cuda" not in stacks:
        # Up to 1.15, the wheel's Python code loads CUDA in the library's stead.
        preload = binary.path.with_name("_ld_preload.py")
        names = re.findall(r'CDLL\("(lib[\w.]+)"', preload.read_text(errors="replace")) if preload.exists() else []
        return [LibraryRequest(name) for name in names if (gpu_stack_of(name) or ("", 0))[0] in ("cuda", "cudnn")]
    # From 1.28 the provider opens these itself: cuDNN for every Conv, the others for a few operators.
    if "cudnn" in stacks or not mentions(binary.path, b"cudnnCreate"):
        return []
    is_elf = binary.format == "elf"
    names = [name for name in cuda_libraries(stacks["cuda"]) if name.startswith("lib") == is_elf]
    rare = [LibraryRequest(name, optional=True) for name in names if "cufft" in name or "nvrtc" in name]
    return [LibraryRequest("libcudnn.so.9" if is_elf else "cudnn64_9.dll"), *rare]


def package_with(library: str, cuda: int) -> str:
    """NVIDIA's wheel for one of the toolkit's libraries. From CUDA 13 on, its version is the library's."""
    part = re.sub(r"^lib|lt(?=\.|64)|(\.so|64_).*", "", library.lower())
    part = {"cudart": "cuda-runtime", "nvrtc": "cuda-nvrtc"}.get(part, part)
    major = cuda if "nvrtc" in part else numbers(library.replace("64_", "_"))[0]
    return f"nvidia-{part}" + (f"-cu{cuda}" if cuda < 13 else f"=={major}.*")


def runtime_packages(cuda: int, cudnn: int) -> list[str]:
    """The wheels that have all that the provider may load."""
    used = (name for name in cuda_libraries(cuda) if re.match(r"lib(cudart|cublas|cufft|curand|nvrtc)\.", name))
    return [*(package_with(name, cuda) for name in used), f"nvidia-cudnn-cu{cuda}=={cudnn}.*"]


def _find_sdk(query: SdkQuery) -> Sdk:
    target, nvcc = query.target, process.find_tool("nvcc")
    usual = [
        Path(f"/usr/local/cuda-{target.cuda}"),
        *([Path(nvcc).resolve().parents[1]] if nvcc else []),
        Path("/usr/local/cuda"),
    ]
    cuda = find_header(
        query.named("--cuda_home", "onnxruntime_CUDA_HOME", "CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH") or usual,
        "cuda.h",
    )
    beside = [*cuda[:1], Path("/usr")] if cuda else [Path("/usr")]
    cudnn = find_header(
        query.named("--cudnn_home", "onnxruntime_CUDNN_HOME", "CUDNN_HOME") or beside, "cudnn_version.h"
    )
    problems = _toolkit_problems(query, *cuda) if cuda else [absent("The CUDA toolkit", "CUDA_HOME", "cuda")]
    if cudnn:
        problems += other_major("cuDNN", cudnn[0], macro(cudnn[1], "CUDNN_MAJOR"), target.cudnn, "CUDNN_HOME")
    else:
        problems.append(absent("cuDNN with its headers", "CUDNN_HOME", "cuda"))
    home, cudnn_home = cuda[0].as_posix() if cuda else "<CUDA_HOME>", cudnn[0].as_posix() if cudnn else "<CUDNN_HOME>"
    definitions = {
        "onnxruntime_CUDA_HOME": home,
        "onnxruntime_CUDNN_HOME": cudnn_home,
        "CMAKE_CUDA_COMPILER": f"{home}/bin/nvcc{'.exe' if target.os == 'windows' else ''}",
        "onnxruntime_NVCC_THREADS": "1",  # the number of jobs allows for one each
    }
    if target.cuda_architectures:
        definitions["CMAKE_CUDA_ARCHITECTURES"] = ";".join(map(str, target.cuda_architectures))
    return Sdk(("--cuda_home", home, "--cudnn_home", cudnn_home), definitions, tuple(problems))


def _toolkit_problems(query: SdkQuery, home: Path, header: Path) -> list[MissingPrerequisiteError]:
    """The toolkit itself says which compilers and GPUs it takes."""
    problems = other_major("CUDA", home, (macro(header, "CUDA_VERSION") or 0) // 1000, query.target.cuda, "CUDA_HOME")
    if not (nvcc := process.find_tool(str(home / "bin" / "nvcc"), str(home / "bin" / "nvcc.exe"))):
        return [*problems, absent(f"nvcc in {home}", "CUDA_HOME", "cuda")]
    known = process.run([nvcc, "--list-gpu-code"], check=False).stdout.split()
    for gpu in (gpu for gpu in query.target.cuda_architectures if known and f"sm_{gpu}" not in known):
        problems.append(
            MissingPrerequisiteError(f"{nvcc} cannot compile for sm_{gpu}.", f"It knows {', '.join(known)}.")
        )
    rules = header.parent / "crt" / "host_config.h"
    newest = re.search(r"#if __GNUC__ > (\d+)", rules.read_text(errors="replace") if rules.exists() else "")
    if newest and query.gcc and query.gcc > int(newest[1]):
        message = f"The CUDA in {home} takes GCC up to {newest[1]}, and the compiler is GCC {query.gcc}."
        problems.append(MissingPrerequisiteError(message, f"Set CC and CXX to gcc-{newest[1]} and g++-{newest[1]}."))
    return problems


def _sdk_packages(target: Target, _ort: str) -> SdkPackages:
    cuda, cudnn = ".".join(map(str, numbers(target.cuda or "")[:2])), numbers(target.cudnn or "")[0]
    parts = ("cuda-cudart", "cuda-nvrtc", "libcublas", "libcufft", "libcurand", "libcusparse")
    specs = (f"cuda-version {cuda}.*", "cuda-nvcc-impl", f"cudnn {cudnn}.*", *(f"{part}-dev" for part in parts))
    return SdkPackages(conda=specs)


def cross_compiles(target: Target, builder: Target) -> bool:
    """nvcc is published as a package for x86-64, and NVIDIA's libraries for Arm, from CUDA 12 on."""
    return builder.arch == "x86_64" and target.arch == "aarch64" and numbers(target.cuda or "") >= (12,)


PROVIDER = Provider(
    name="cuda",
    ort_name="CUDAExecutionProvider",
    systems=("linux", "windows"),
    distribution="onnxruntime-gpu",
    build_arguments=("--use_cuda",),
    cmake_definitions={"onnxruntime_USE_CUDA": "ON"},
    wheel_arguments=("--wheel_name_suffix=gpu",),
    reduction_arguments=("--use_cuda",),
    cmake_languages=("CUDA",),
    gib_per_job=6,
    find_sdk=_find_sdk,
    home_variables=("onnxruntime_CUDA_HOME", "onnxruntime_CUDNN_HOME"),
    sdk_packages=_sdk_packages,
    cross_sdk="cuda-toolkit",
    cross_compiles=cross_compiles,
    target_keys=("cuda", "cudnn"),
    options={
        "arena_extend_strategy": one_of("kNextPowerOfTwo", "kSameAsRequested"),
        "cudnn_conv_algo_search": one_of("EXHAUSTIVE", "HEURISTIC", "DEFAULT"),
        **each("device_id gpu_mem_limit sdpa_kernel tunable_op_max_tuning_duration_ms", NUMBER),
        **each("cudnn_conv1d_pad_to_nc1d cudnn_conv_use_max_workspace do_copy_in_default_stream", SWITCH),
        **each("enable_cuda_graph enable_cudnn enable_skip_layer_norm_strict_mode fuse_conv_bias prefer_nhwc", SWITCH),
        **each("tunable_op_enable tunable_op_tuning_enable use_ep_level_unified_stream use_tf32", SWITCH),
        "has_user_compute_stream": SWITCH,
    },
    added_operators={
        "*": ("ai.onnx:MemcpyFromHost", "ai.onnx:MemcpyToHost", "Cast"),
        "Conv": ("com.microsoft:FusedConv",),
        "MatMul": ("Gemm", "com.microsoft:FusedMatMul"),
        "Softmax": ("com.microsoft:BiasSoftmax",),
        "MatMul Softmax Transpose": ("com.microsoft:Attention",),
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
    # A stub of the driver, a driver that is absent or too old, and no device.
    no_driver_error=r"CUDA failure (34|35|100):",
)
