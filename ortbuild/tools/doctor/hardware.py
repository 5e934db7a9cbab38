"""The board, the NVIDIA driver and the variables that steer them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.fatbin import gpu_code
from ortbuild.providers.dependency_graph import needed_majors
from ortbuild.results import Finding
from ortbuild.targets import numbers
from ortbuild.targets.compatibility import lowest_driver
from ortbuild.tools.doctor.environment import Environment

_NO_DEVICE = 100


def board(root: Path = Path("/")) -> str | None:
    """The board's model, and a Jetson's release."""
    files = [root / "proc/device-tree/model", root / "etc/nv_tegra_release"]
    lines = [file.read_text(errors="replace").partition("\n")[0] for file in files if os.access(file, os.R_OK)]
    return "; ".join(line.strip("\0# ") for line in lines) or None


def nvidia_findings(provider: Binary, env: Environment) -> Iterator[Finding]:
    driver, gpus, needs = env.nvidia["cuda"], env.nvidia["gpus"], needed_majors(provider).get("cuda")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None and not gpus and (driver or not re.match(r"\d|GPU-|MIG-", visible)):
        message = f"Its value {visible!r} leaves no GPU visible."
        yield Finding("gpu-hidden", "error", "CUDA_VISIBLE_DEVICES", message, "unset CUDA_VISIBLE_DEVICES")
    elif env.nvidia["status"] is None:
        fix = "Install NVIDIA's driver. In a container, start it with --gpus all."
        yield Finding("no-device", "error", "NVIDIA driver", "This machine has no NVIDIA driver.", fix)
    elif not gpus:
        status = env.nvidia["status"]
        message = "The driver finds no GPU." if status in (0, _NO_DEVICE) else f"The driver fails with code {status}."
        yield Finding("no-device", "error", "NVIDIA driver", message, "Run nvidia-smi; after a driver update, reboot.")
    if driver and needs and numbers(driver)[0] < needs:
        message = f"The driver supports CUDA {driver}, and this ONNX Runtime is built for CUDA {needs}."
        fix = (
            f"Install driver {lowest_driver(needs) or 'the newest'} or later, or a build for CUDA {numbers(driver)[0]}."
        )
        yield Finding("driver-too-old", "error", "NVIDIA driver", message, fix)
    code = gpu_code(provider) if gpus else []
    for gpu in sorted(set(gpus)):
        if code and not any(entry.runs_on(gpu) for entry in code):
            message = f"It has no code for this sm_{gpu} GPU, only {', '.join(map(str, code))}."
            fix = f"Use a release that has it, or build with CMAKE_CUDA_ARCHITECTURES={gpu}."
            yield Finding("gpu-architecture", "error", str(provider.path), message, fix)
    for name in ("CUDA_PATH", "CUDA_HOME"):
        home = os.environ.get(name)
        named = re.search(r"(?:cuda-|v)(\d+)\.\d+", home or "")
        if home and not Path(home).is_dir():
            yield Finding("cuda-path", "warning", name, f"{home} does not exist.", f"Correct or unset {name}.")
        elif named and needs and int(named[1]) != needs:
            message = f"{home} is CUDA {named[1]}, and this ONNX Runtime is built for CUDA {needs}."
            yield Finding("cuda-path", "warning", name, message, f"Point {name} at CUDA {needs}.")
