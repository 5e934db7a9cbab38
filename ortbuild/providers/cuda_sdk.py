"""The CUDA toolkit and cuDNN with which the CUDA provider is compiled."""

import re
from pathlib import Path

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.providers.sdk import (
    InstalledSdk,
    PackageRequest,
    Sdk,
    SdkPackages,
    SdkQuery,
    find_installation,
    home_or_placeholder,
    not_found,
    read_macro,
    version_problems,
)
from ortbuild.targets import Target, major_version, series_text

_NEWEST_GCC = re.compile(r"#if __GNUC__ > (?P<major>\d+)")
_CONDA_LIBRARIES = ("cuda-cudart", "cuda-nvrtc", "libcublas", "libcufft", "libcurand", "libcusparse")


def find_sdk(query: SdkQuery) -> Sdk:
    target = query.target
    toolkit = _find_toolkit(query)
    cudnn = _find_cudnn(query, toolkit)
    problems = _toolkit_problems(query, toolkit) + _cudnn_problems(target, cudnn)

    cuda_home = home_or_placeholder(toolkit, "CUDA_HOME")
    cudnn_home = home_or_placeholder(cudnn, "CUDNN_HOME")
    definitions = {
        "onnxruntime_CUDA_HOME": cuda_home,
        "onnxruntime_CUDNN_HOME": cudnn_home,
        "CMAKE_CUDA_COMPILER": f"{cuda_home}/bin/nvcc{target.platform.program_suffix}",
        "onnxruntime_NVCC_THREADS": "1",  # the number of jobs assumes one thread each
    }
    if target.cuda_architectures:
        definitions["CMAKE_CUDA_ARCHITECTURES"] = _architectures(target)

    # setup.py names NVIDIA's packages after this version. build.py finds it in a file that conda-forge's toolkit lacks.
    version = _toolkit_version(toolkit) or series_text(target.cuda) or "<CUDA_VERSION>"
    arguments = ["--cuda_home", cuda_home, "--cudnn_home", cudnn_home]
    # With Visual Studio, the flag would choose a toolkit by its version and not by its folder.
    if target.platform.toolchain != "msvc":
        arguments += ["--cuda_version", version]
        definitions["onnxruntime_CUDA_VERSION"] = version

    return Sdk(
        arguments=tuple(arguments),
        definitions=definitions,
        wheel_arguments=(f"--cuda_version={version}",),
        problems=tuple(problems),
    )


def _toolkit_version(toolkit: InstalledSdk | None) -> str | None:
    number = read_macro(toolkit.header, "CUDA_VERSION") if toolkit else None
    if not number:
        return None
    major, rest = divmod(number, 1000)  # 12060 is CUDA 12.6
    return f"{major}.{rest // 10}"


def _find_toolkit(query: SdkQuery) -> InstalledSdk | None:
    usual_homes = [Path(f"/usr/local/cuda-{query.target.cuda}")]
    nvcc = process.find_tool("nvcc")
    if nvcc:
        bin_folder = Path(nvcc).resolve().parent
        usual_homes.append(bin_folder.parent)
    usual_homes.append(Path("/usr/local/cuda"))

    variables = ["onnxruntime_CUDA_HOME", "CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"]
    homes = query.homes(option="--cuda_home", variables=variables, default=usual_homes)
    return find_installation(homes, "cuda.h")


def _find_cudnn(query: SdkQuery, toolkit: InstalledSdk | None) -> InstalledSdk | None:
    usual_homes = [Path("/usr")]
    if toolkit:
        usual_homes.insert(0, toolkit.home)

    variables = ["onnxruntime_CUDNN_HOME", "CUDNN_HOME"]
    homes = query.homes(option="--cudnn_home", variables=variables, default=usual_homes)
    return find_installation(homes, "cudnn_version.h")


def _toolkit_problems(query: SdkQuery, toolkit: InstalledSdk | None) -> list[MissingPrerequisiteError]:
    """Check the toolkit's version, and ask the toolkit itself which GPUs and compilers it supports."""
    if toolkit is None:
        return [not_found("The CUDA toolkit", variable="CUDA_HOME", image="cuda")]

    version = _toolkit_version(toolkit)
    major = major_version(version) if version else None
    problems = version_problems(
        "CUDA", toolkit.home, installed_major=major, target_version=query.target.cuda, variable="CUDA_HOME"
    )

    bin_folder = toolkit.home / "bin"
    nvcc = process.find_tool(str(bin_folder / "nvcc"), str(bin_folder / "nvcc.exe"))
    if not nvcc:
        problems.append(not_found(f"nvcc in {toolkit.home}", variable="CUDA_HOME", image="cuda"))
        return problems

    problems += _gpu_problems(nvcc, query.target)
    problems += _compiler_problems(toolkit, query.gcc)
    return problems


def _architectures(target: Target) -> str:
    """Ask for the newest GPU's PTX by name, which lets later cards run the build. Current trees add none otherwise."""
    architectures = [str(gpu) for gpu in target.cuda_architectures]
    if not target.is_jetson:  # its GPU cannot be swapped
        architectures.append(f"{max(target.cuda_architectures)}-virtual")
    return ";".join(architectures)


def _gpu_problems(nvcc: str, target: Target) -> list[MissingPrerequisiteError]:
    supported = process.run([nvcc, "--list-gpu-code"], check=False).stdout.split()
    if not supported:
        return []

    problems = []
    for gpu in target.cuda_architectures:
        if f"sm_{gpu}" not in supported:
            message = f"{nvcc} cannot compile for sm_{gpu}."
            problems.append(MissingPrerequisiteError(message, f"It knows {', '.join(supported)}."))
    return problems


def _compiler_problems(toolkit: InstalledSdk, gcc: int | None) -> list[MissingPrerequisiteError]:
    host_config = toolkit.header.parent / "crt" / "host_config.h"
    if not gcc or not host_config.exists():
        return []
    limit = _NEWEST_GCC.search(host_config.read_text(errors="replace"))
    if not limit:
        return []

    newest_gcc = int(limit["major"])
    if gcc <= newest_gcc:
        return []
    message = f"The CUDA in {toolkit.home} takes GCC up to {newest_gcc}, and the compiler is GCC {gcc}."
    return [MissingPrerequisiteError(message, f"Set CC and CXX to gcc-{newest_gcc} and g++-{newest_gcc}.")]


def _cudnn_problems(target: Target, cudnn: InstalledSdk | None) -> list[MissingPrerequisiteError]:
    if cudnn is None:
        return [not_found("cuDNN with its headers", variable="CUDNN_HOME", image="cuda")]
    major = read_macro(cudnn.header, "CUDNN_MAJOR")
    return version_problems(
        "cuDNN", cudnn.home, installed_major=major, target_version=target.cudnn, variable="CUDNN_HOME"
    )


def sdk_packages(request: PackageRequest) -> SdkPackages:
    """Return conda-forge's packages of the CUDA and the cuDNN that the target has."""
    target = request.target
    cudnn_major = major_version(target.cudnn or "")
    specs = [f"cuda-version {series_text(target.cuda)}.*", "cuda-nvcc-impl", f"cudnn {cudnn_major}.*"]
    specs += [f"{library}-dev" for library in _CONDA_LIBRARIES]
    if request.may_link("CUDA::cuda_driver"):
        specs.append("cuda-driver-dev")  # a stub, which is only linked against
    return SdkPackages(conda=tuple(specs))
