"""The accelerators that this machine has, according to their drivers."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import Any

NVIDIA_GPU = "NVIDIA GPU"

# These numbers are from the CUDA driver's header, cuda.h.
CUDA_SUCCESS = 0
CUDA_ERROR_STUB_LIBRARY = 34
CUDA_ERROR_NO_DEVICE = 100
_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75
_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76

# Linux has a file under /dev for each of these devices.
_DEVICE_FILE_PATTERNS = {"Intel GPU": "dri/render*", "Intel NPU": "accel/accel*"}


def is_present(kind: str) -> bool:
    """Return whether the machine may have a device of this kind, so that a session is worth trying."""
    if kind == NVIDIA_GPU:
        return _has_nvidia_gpu()
    if os.name == "nt":
        return True
    return any(Path("/dev").glob(_DEVICE_FILE_PATTERNS[kind]))


def _has_nvidia_gpu() -> bool:
    driver = describe_nvidia_driver()
    if driver["gpus"]:
        return True
    # A driver that fails in any other way has a device, and the session will show the fault.
    return driver["status"] not in (None, CUDA_SUCCESS, CUDA_ERROR_NO_DEVICE, CUDA_ERROR_STUB_LIBRARY)


def describe_nvidia_driver() -> dict[str, Any]:
    """Return the driver's CUDA version, its status code, and each GPU's compute capability.

    The status is None if there is no driver.
    """
    version = ctypes.c_int()
    gpu_count = ctypes.c_int()
    try:
        driver = _load_nvidia_driver()
        driver.cuDriverGetVersion(ctypes.byref(version))
        status = driver.cuInit(0)
        if status == CUDA_SUCCESS:
            status = driver.cuDeviceGetCount(ctypes.byref(gpu_count))
    except (OSError, AttributeError):
        return {"cuda": None, "status": None, "gpus": []}

    gpus = [_compute_capability(driver, gpu_index) for gpu_index in range(gpu_count.value)]
    return {"cuda": _cuda_version(version.value), "status": status, "gpus": gpus}


def nvidia_memory_in_use(gpu_index: int) -> int | None:
    """Return the bytes that all processes use on that GPU, or None if the driver fails."""
    driver = _load_nvidia_driver()
    context = ctypes.c_void_p()
    if driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), gpu_index) != CUDA_SUCCESS:
        return None
    if driver.cuCtxSetCurrent(context) != CUDA_SUCCESS:
        return None

    free = ctypes.c_size_t()
    total = ctypes.c_size_t()
    if driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) != CUDA_SUCCESS:
        return None
    return total.value - free.value


def _load_nvidia_driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")


def _compute_capability(driver: ctypes.CDLL, gpu_index: int) -> int:
    """Return a GPU's compute capability as one number, such as 86 for 8.6."""
    major = ctypes.c_int()
    minor = ctypes.c_int()
    driver.cuDeviceGetAttribute(ctypes.byref(major), _ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu_index)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu_index)
    return major.value * 10 + minor.value


def _cuda_version(encoded: int) -> str | None:
    """Turn the driver's number into a version, such as 12040 into 12.4."""
    if not encoded:
        return None
    major, remainder = divmod(encoded, 1000)
    return f"{major}.{remainder // 10}"
