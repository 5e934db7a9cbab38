"""NVIDIA's CUDA and cuDNN for Arm, in the versions that a target has.

They are builds for Arm servers. They serve to link against and to load under qemu, and never go into an artifact.
"""

import re
from pathlib import Path

from ortbuild.binary.contents import share_tree
from ortbuild.binary.stub_library import write_stub_library
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.store import fingerprint
from ortbuild.targets import Target, dotted, numbers

LABEL = "NVIDIA's Arm libraries"
DRIVER = "libcuda.so.1"
_TOOLKIT_PARTS = "cublas,cudart,cufft,curand,cusparse,nvrtc"


def release_series(version: str | None) -> str:
    """`12.6.3` as `12.6`."""
    return dotted(numbers(version or "")[:2])


def fetch_arm_libraries(fetcher: Fetcher, target: Target) -> Path:
    """A folder with `include`, `lib`, and a stand-in for the driver in `lib/stubs`."""
    cuda_major = numbers(target.cuda or "")[0]
    requirements = [
        f"cuda-toolkit[{_TOOLKIT_PARTS}]=={release_series(target.cuda)}.*",
        f"nvidia-cudnn-cu{cuda_major}=={release_series(target.cudnn)}.*",
    ]
    wheels = fetch_wheels(fetcher, LABEL, requirements, target, target.python, fresh_for=TOOLS_STAY_FRESH)

    def merge_wheels(folder: Path) -> None:
        for wheel in wheels:
            unpacked = wheel.unpacked(fetcher.store)
            for part in [*unpacked.glob("nvidia/*/include"), *unpacked.glob("nvidia/*/lib")]:
                share_tree(part, folder / part.name)
        _write_driver_stub(folder)
        _add_linker_names(folder / "lib")

    return fetcher.store.tree(f"nvidia-arm-{fingerprint([wheel.sha256 for wheel in wheels])}", merge_wheels)


def _write_driver_stub(folder: Path) -> None:
    """The wheels have none. cuda.h has every function's name, some of them only in macros."""
    header = (folder / "include" / "cuda.h").read_text(encoding="utf-8")
    functions = sorted(set(re.findall(r"\bcu[A-Z]\w+", header)))
    stubs = folder / "lib" / "stubs"
    stubs.mkdir()
    write_stub_library(stubs / DRIVER, functions)


def _add_linker_names(lib: Path) -> None:
    """The wheels have libcudart.so.12, and a linker looks for libcudart.so."""
    for library in sorted(lib.rglob("lib*.so.*")):
        plain_name = library.with_name(library.name.partition(".so.")[0] + ".so")
        if not plain_name.exists():
            plain_name.symlink_to(library.name)
