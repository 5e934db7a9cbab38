"""Which accelerators this machine has, asked of their drivers."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import Any

_NO_DEVICE, _STUB_LIBRARY = 100, 34
_MAJOR, _MINOR = 75, 76


def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")


def nvidia_memory_in_use(device: int) -> int | None:
    """By every process on that GPU."""
    driver, context, free, total = _driver(), ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    failed = driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device) or driver.cuCtxSetCurrent(context)
    return (
        None if failed or driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) else total.value - free.value
    )


def nvidia() -> dict[str, Any]:
    """The driver's CUDA version, its status code, and each GPU's compute capability."""
    try:
        driver = _driver()
        version, count, major, minor = (ctypes.c_int() for _ in range(4))
        driver.cuDriverGetVersion(ctypes.byref(version))
        status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    except (OSError, AttributeError):
        return {"cuda": None, "status": None, "gpus": []}
    gpus = []
    for device in range(count.value):
        driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
        gpus.append(major.value * 10 + minor.value)
    cuda = f"{version.value // 1000}.{version.value % 1000 // 10}" if version.value else None
    return {"cuda": cuda, "status": status, "gpus": gpus}


def is_present(kind: str) -> bool:
    if kind == "NVIDIA GPU":
        found = nvidia()
        # A driver that fails in any other way has a device, and the session will show the fault.
        return bool(found["gpus"]) or found["status"] not in (None, 0, _NO_DEVICE, _STUB_LIBRARY)
    nodes = {"Intel GPU": "dri/render*", "Intel NPU": "accel/accel*"}
    return os.name == "nt" or any(Path("/dev").glob(nodes[kind]))
