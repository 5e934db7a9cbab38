"""NVIDIA's wheels of CUDA and cuDNN: to bundle, or, for a Jetson, only to link and to load against."""

import re
from pathlib import Path

from ortbuild.binary.contents import Contents, share_tree
from ortbuild.binary.stub_library import write_stub_library
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.providers.cuda import runtime_packages
from ortbuild.providers.dependency_graph import needed_majors
from ortbuild.store import fingerprint
from ortbuild.targets import Target, dotted, numbers

DRIVER = "libcuda.so.1"
_TOOLKIT_PARTS = "cublas,cudart,cufft,curand,cusparse,nvrtc"


def release_series(version: str | None) -> str:
    """`12.6.3` as `12.6`."""
    return dotted(numbers(version or "")[:2])


def fetch_libraries_to_bundle(
    fetcher: Fetcher, target: Target, python: str, runtime: StoredWheel | None, where: str
) -> list[Path]:
    """Their folders. A finished wheel tells which versions it needs; a compile will need the target's."""
    stated = {"cuda": target.cuda, "cudnn": target.cudnn}
    majors = {part: numbers(version)[0] for part, version in stated.items() if version}
    if runtime:
        contents = Contents(runtime.unpacked(fetcher.store), runtime.name, target)
        for binary in contents.binaries.values():
            majors |= needed_majors(binary)
    if "cuda" not in majors or "cudnn" not in majors:
        raise BadInput(
            f"{where}: nothing tells which CUDA and cuDNN to bundle.", "State `cuda` and `cudnn` in the target."
        )
    requirements = runtime_packages(majors["cuda"], majors["cudnn"])
    wheels = fetch_wheels(fetcher, lock_keys.NVIDIA_LIBRARIES, requirements, target, python)
    files = [file for wheel in wheels for file in files_under(wheel.unpacked(fetcher.store))]
    libraries = [file for file in files if ".so" in file.suffixes or ".dll" in file.suffixes]
    return list(dict.fromkeys(library.parent for library in libraries))


def fetch_arm_libraries(fetcher: Fetcher, target: Target) -> Path:
    """A folder with `include`, `lib`, and a stand-in for the driver in `lib/stubs`.

    They have the target's versions, but are builds for Arm servers, and so never go into an artifact.
    """
    cuda_major = numbers(target.cuda or "")[0]
    requirements = [
        f"cuda-toolkit[{_TOOLKIT_PARTS}]=={release_series(target.cuda)}.*",
        f"nvidia-cudnn-cu{cuda_major}=={release_series(target.cudnn)}.*",
    ]
    wheels = fetch_wheels(
        fetcher, lock_keys.NVIDIA_ARM_LIBRARIES, requirements, target, target.python, fresh_for=TOOLS_STAY_FRESH
    )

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
