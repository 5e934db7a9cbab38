"""Checks of the board, the NVIDIA driver and the environment variables that steer CUDA."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.fatbin import gpu_code
from ortbuild.models.probe.devices import CUDA_ERROR_NO_DEVICE, CUDA_SUCCESS
from ortbuild.providers.dependency_graph import needed_majors
from ortbuild.results import Finding
from ortbuild.targets import numbers
from ortbuild.targets.compatibility import gpu_wheels_with_code_for, lowest_driver
from ortbuild.tools.doctor.environment import Environment, NvidiaDriver

_BOARD_FILES = ("proc/device-tree/model", "etc/nv_tegra_release")
# CUDA_VISIBLE_DEVICES names a GPU by its index or by its UUID.
_GPU_IDENTIFIER = re.compile(r"\d|GPU-|MIG-")
# A toolkit's folder has a name such as cuda-12.4, or v12.4 on Windows.
_TOOLKIT_VERSION = re.compile(r"(?:cuda-|v)(?P<major>\d+)\.\d+")


def board(root: Path = Path("/")) -> str | None:
    """Return the board's model, followed by the release if it is a Jetson."""
    descriptions = []
    for name in _BOARD_FILES:
        file = root / name
        if os.access(file, os.R_OK):
            first_line, _, _ = file.read_text(errors="replace").partition("\n")
            descriptions.append(first_line.strip("\0# "))
    return "; ".join(descriptions) or None


def nvidia_findings(provider_library: Binary, env: Environment) -> Iterator[Finding]:
    """Yield the reasons why a provider's library cannot use this machine's NVIDIA GPUs."""
    needed_cuda = needed_majors(provider_library).get("cuda")
    yield from _check_gpu_is_visible(env.nvidia)
    yield from _check_driver_version(env.nvidia, needed_cuda)
    yield from _check_gpu_code(provider_library, env.nvidia.gpus)
    for variable in ("CUDA_PATH", "CUDA_HOME"):
        yield from _check_toolkit_variable(variable, needed_cuda)


def _check_gpu_is_visible(driver: NvidiaDriver) -> Iterator[Finding]:
    if driver.gpus:
        return

    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    # Without a driver, the variable is to blame only if its value could not name any GPU.
    if visible_devices is not None and (driver.cuda or not _GPU_IDENTIFIER.match(visible_devices)):
        message = f"Its value {visible_devices!r} leaves no GPU visible."
        yield Finding("gpu-hidden", "error", "CUDA_VISIBLE_DEVICES", message, "unset CUDA_VISIBLE_DEVICES")
        return

    fix = "Run nvidia-smi; after a driver update, reboot."
    if driver.status is None:
        message = "This machine has no NVIDIA driver."
        fix = "Install NVIDIA's driver. In a container, start it with --gpus all."
    elif driver.status in (CUDA_SUCCESS, CUDA_ERROR_NO_DEVICE):
        message = "The driver finds no GPU."
    else:
        message = f"The driver fails with code {driver.status}."
    yield Finding("no-device", "error", "NVIDIA driver", message, fix)


def _check_driver_version(driver: NvidiaDriver, needed_cuda: int | None) -> Iterator[Finding]:
    if not (driver.cuda and needed_cuda):
        return
    supported_cuda = numbers(driver.cuda)[0]
    if supported_cuda < needed_cuda:
        oldest_driver = lowest_driver(needed_cuda)
        needed_driver = f"driver {oldest_driver} or later" if oldest_driver else f"a driver for CUDA {needed_cuda}"
        message = f"The driver supports CUDA {driver.cuda}, and this ONNX Runtime is built for CUDA {needed_cuda}."
        fix = f"Install {needed_driver}, or a build for CUDA {supported_cuda}."
        yield Finding("driver-too-old", "error", "NVIDIA driver", message, fix)


def _check_gpu_code(provider_library: Binary, gpus: list[int]) -> Iterator[Finding]:
    """Yield a finding for each kind of GPU that the library has no code for."""
    code_entries = gpu_code(provider_library) if gpus else ()
    if not code_entries:
        return

    built_for = ", ".join(str(entry) for entry in code_entries)
    for gpu in sorted(set(gpus)):
        if not any(entry.runs_on(gpu) for entry in code_entries):
            message = f"It has no code for this sm_{gpu} GPU, only {built_for}."
            fix = f"Build it with CMAKE_CUDA_ARCHITECTURES={gpu}."
            published = gpu_wheels_with_code_for(gpu, provider_library.archs[0])
            if published:
                fix += f" Or use {published}, which has it."
            yield Finding("gpu-architecture", "error", str(provider_library.path), message, fix)


def _check_toolkit_variable(variable: str, needed_cuda: int | None) -> Iterator[Finding]:
    """Yield a finding if the variable names a folder that is missing, or that holds another version of CUDA."""
    toolkit = os.environ.get(variable)
    if not toolkit:
        return
    if not Path(toolkit).is_dir():
        yield Finding("cuda-path", "warning", variable, f"{toolkit} does not exist.", f"Correct or unset {variable}.")
        return

    version = _TOOLKIT_VERSION.search(toolkit)
    if version and needed_cuda and int(version["major"]) != needed_cuda:
        message = f"{toolkit} is CUDA {version['major']}, and this ONNX Runtime is built for CUDA {needed_cuda}."
        yield Finding("cuda-path", "warning", variable, message, f"Point {variable} at CUDA {needed_cuda}.")
