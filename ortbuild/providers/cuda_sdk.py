"""The CUDA toolkit and cuDNN with which the CUDA provider is compiled."""

import re
from pathlib import Path

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.providers.sdk import (
    InstalledSdk,
    PackageRequest,
    Problems,
    Sdk,
    SdkPackages,
    SdkQuery,
    find_installation,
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

    cuda_home = toolkit.home.as_posix() if toolkit else "<CUDA_HOME>"
    cudnn_home = cudnn.home.as_posix() if cudnn else "<CUDNN_HOME>"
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
        problems=(*_toolkit_problems(query, toolkit), *_cudnn_problems(target, cudnn)),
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
    usual_homes = [toolkit.home, Path("/usr")] if toolkit else [Path("/usr")]
    variables = ["onnxruntime_CUDNN_HOME", "CUDNN_HOME"]
    homes = query.homes(option="--cudnn_home", variables=variables, default=usual_homes)
    return find_installation(homes, "cudnn_version.h")


def _toolkit_problems(query: SdkQuery, toolkit: InstalledSdk | None) -> Problems:
    """Check the toolkit's version, and ask the toolkit itself which GPUs and compilers it supports."""
    if toolkit is None:
        yield not_found("The CUDA toolkit", variable="CUDA_HOME", image="cuda")
        return

    version = _toolkit_version(toolkit)
    if version:
        yield from version_problems("CUDA", toolkit, major_version(version), query.target.cuda)

    bin_folder = toolkit.home / "bin"
    nvcc = process.find_tool(str(bin_folder / "nvcc"), str(bin_folder / "nvcc.exe"))
    if not nvcc:
        yield not_found(f"nvcc in {toolkit.home}", variable="CUDA_HOME", image="cuda")
        return

    supported = process.run([nvcc, "--list-gpu-code"], check=False).stdout.split()
    for gpu in query.target.cuda_architectures:
        if supported and f"sm_{gpu}" not in supported:
            yield MissingPrerequisiteError(f"{nvcc} cannot compile for sm_{gpu}.", f"It knows {', '.join(supported)}.")

    newest_gcc = _newest_gcc(toolkit)
    if newest_gcc and query.gcc and query.gcc > newest_gcc:
        message = f"The CUDA in {toolkit.home} takes GCC up to {newest_gcc}, and the compiler is GCC {query.gcc}."
        yield MissingPrerequisiteError(message, f"Set CC and CXX to gcc-{newest_gcc} and g++-{newest_gcc}.")


def _architectures(target: Target) -> str:
    """Ask for the newest GPU's PTX by name, which lets later cards run the build. Current trees add none otherwise."""
    architectures = [str(gpu) for gpu in target.cuda_architectures]
    if not target.is_jetson:  # its GPU cannot be swapped
        architectures.append(f"{max(target.cuda_architectures)}-virtual")
    return ";".join(architectures)


def _newest_gcc(toolkit: InstalledSdk) -> int | None:
    host_config = toolkit.header.parent / "crt" / "host_config.h"
    if not host_config.exists():
        return None
    limit = _NEWEST_GCC.search(host_config.read_text(errors="replace"))
    return int(limit["major"]) if limit else None


def _cudnn_problems(target: Target, cudnn: InstalledSdk | None) -> Problems:
    if cudnn is None:
        yield not_found("cuDNN with its headers", variable="CUDNN_HOME", image="cuda")
    else:
        yield from version_problems("cuDNN", cudnn, read_macro(cudnn.header, "CUDNN_MAJOR"), target.cudnn)


def sdk_packages(request: PackageRequest) -> SdkPackages:
    """Return conda-forge's packages of the CUDA and the cuDNN that the target has."""
    target = request.target
    cudnn_major = major_version(target.cudnn or "")
    specs = [f"cuda-version {series_text(target.cuda)}.*", "cuda-nvcc-impl", f"cudnn {cudnn_major}.*"]
    specs += [f"{library}-dev" for library in _CONDA_LIBRARIES]
    if request.may_link("CUDA::cuda_driver"):
        specs.append("cuda-driver-dev")  # a stub, which is only linked against
    return SdkPackages(conda=tuple(specs))
