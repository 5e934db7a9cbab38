"""NVIDIA's wheels of CUDA and cuDNN. They are either bundled or, for a Jetson, only linked and loaded against."""

import re
from pathlib import Path

from ortbuild.binary.archives.portable_files import make_link
from ortbuild.binary.contents import Contents, share_tree
from ortbuild.binary.elf.stub_library import write_stub_library
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import TOOLS_MAX_AGE, Fetcher
from ortbuild.inputs.wheels.fetch import StoredWheel, fetch_wheels
from ortbuild.providers.cuda import runtime_packages
from ortbuild.providers.dependency_graph import needed_majors
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target, major_version, series_text

DRIVER = "libcuda.so.1"
_TOOLKIT_PARTS = "cublas,cudart,cufft,curand,cusparse,nvrtc"
_DRIVER_FUNCTION = re.compile(r"\bcu[A-Z]\w+")


def fetch_libraries_to_bundle(
    fetcher: Fetcher, target: Target, python: str, runtime: StoredWheel | None, where: str
) -> list[Path]:
    """Return the folders of the CUDA and cuDNN libraries. `where` is the place in the recipe to name in an error."""
    majors = _major_versions(fetcher.store, target, runtime)
    if "cuda" not in majors or "cudnn" not in majors:
        raise BadInput(
            f"{where}: cannot tell which versions of CUDA and cuDNN to bundle.",
            "State `cuda` and `cudnn` in the target.",
        )

    requirements = runtime_packages(majors["cuda"], majors["cudnn"])
    wheels = fetch_wheels(fetcher, lock_keys.NVIDIA_LIBRARIES, requirements, target, python)

    folders = []
    for wheel in wheels:
        for file in files_under(wheel.unpacked(fetcher.store)):
            is_library = ".so" in file.suffixes or ".dll" in file.suffixes
            if is_library and file.parent not in folders:
                folders.append(file.parent)
    return folders


def _major_versions(store: Store, target: Target, runtime: StoredWheel | None) -> dict[str, int]:
    """Return the major versions of CUDA and cuDNN, as far as they are known.

    The binaries of a finished wheel show which ones it needs. A wheel that is yet to be compiled needs the target's.
    """
    majors = {}
    if target.cuda:
        majors["cuda"] = major_version(target.cuda)
    if target.cudnn:
        majors["cudnn"] = major_version(target.cudnn)

    if runtime:
        contents = Contents(runtime.unpacked(store), runtime.name, target)
        for binary in contents.binaries.values():
            majors.update(needed_majors(binary))
    return majors


def fetch_arm_libraries(fetcher: Fetcher, target: Target) -> Path:
    """Return a folder with `include`, `lib`, and a stub of the driver in `lib/stubs`.

    The libraries have the target's versions, but are built for Arm servers, and so never go into an artifact.
    """
    cuda_major = major_version(target.cuda or "")
    requirements = [
        f"cuda-toolkit[{_TOOLKIT_PARTS}]=={series_text(target.cuda)}.*",
        f"nvidia-cudnn-cu{cuda_major}=={series_text(target.cudnn)}.*",
    ]
    wheels = fetch_wheels(
        fetcher, lock_keys.NVIDIA_ARM_LIBRARIES, requirements, target, target.python, max_age=TOOLS_MAX_AGE
    )

    def merge_wheels(folder: Path) -> None:
        for wheel in wheels:
            unpacked = wheel.unpacked(fetcher.store)
            for part in [*unpacked.glob("nvidia/*/include"), *unpacked.glob("nvidia/*/lib")]:
                share_tree(part, folder / part.name)
        _write_driver_stub(folder)
        _add_linker_names(folder / "lib")

    hashes = [wheel.sha256 for wheel in wheels]
    return fetcher.store.tree(f"nvidia-arm-{fingerprint(hashes)}", merge_wheels)


def _write_driver_stub(folder: Path) -> None:
    """Write a stub of the driver, since the wheels have none. cuda.h names every function, some only in macros."""
    header = (folder / "include" / "cuda.h").read_text(encoding="utf-8")
    functions = sorted(set(_DRIVER_FUNCTION.findall(header)))

    stubs = folder / "lib" / "stubs"
    stubs.mkdir()
    write_stub_library(stubs / DRIVER, functions)


def _add_linker_names(lib: Path) -> None:
    """Add links without a version: the wheels have libcudart.so.12, and a linker looks for libcudart.so."""
    for library in sorted(lib.rglob("lib*.so.*")):
        stem, _, _ = library.name.partition(".so.")
        link = library.with_name(f"{stem}.so")
        if not link.exists():
            make_link(link, library.name)
