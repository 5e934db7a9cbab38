"""Finding shared libraries on this machine: where the loader looks, and where installers put NVIDIA's."""

import os
import re
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import expand_origin
from ortbuild.targets.host import loader_libraries
from ortbuild.targets.libraries import STACK_NAMES, gpu_stack_of
from ortbuild.tools.doctor.environment import Environment

SEARCH_VARIABLE = "PATH" if os.name == "nt" else "LD_LIBRARY_PATH"

_GPU_FOLDERS_IN_SITE = ("nvidia/*/lib", "nvidia/*/bin", "nvidia/*/bin/x86_64", "tensorrt_libs", "torch/lib")
_GPU_FOLDERS_IN_PREFIX = ("lib64", "lib", "bin")
_PREFIX_VARIABLES = ("CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX")
_GPU_FILE_PATTERNS = ("*cu*", "*nv*")


def reachable_copies(name: str, binary: Binary, env: Environment) -> list[Path]:
    """Return every copy of a library that the loader can find for `binary`. The first is the one that it loads."""
    is_windows = binary.format == "pe"
    folders = _windows_search_path(binary, env) if is_windows else _linux_search_path(name, binary, env)
    preloaded = [file for file in _preloaded_files() if file.name.startswith(name)]

    # Several links to one file count as one copy.
    copies_by_real_path: dict[Path, Path] = {}
    for copy in [*preloaded, *(folder / name for folder in folders)]:
        if os.access(copy, os.R_OK):
            copies_by_real_path.setdefault(copy.resolve(), copy)
    return list(copies_by_real_path.values())


def how_to_stop_loading(copy: Path) -> str:
    """Return the advice for a copy of a library that the loader should not pick."""
    if copy in _preloaded_files():
        return "Take it off LD_PRELOAD."
    if copy.parent in folders_in(SEARCH_VARIABLE):
        return f"Remove it, or take {copy.parent} off {SEARCH_VARIABLE}."
    if (copy.parent.parent / "conda-meta").is_dir():
        return "Update the conda package that it belongs to."
    return "Remove it."


def _preloaded_files() -> list[Path]:
    entries = re.split(r"[:\s]", os.environ.get("LD_PRELOAD", ""))
    return [Path(entry) for entry in entries if "/" in entry]


def _windows_search_path(binary: Binary, env: Environment) -> list[Path]:
    site = binary.path.parents[2]  # the library is in onnxruntime/capi
    return [
        binary.path.parent,
        *site.glob("onnxruntime*.libs"),
        Path(env.executable).parent,
        Path(os.environ.get("SYSTEMROOT", ""), "System32"),
        *folders_in(SEARCH_VARIABLE),
    ]


def _linux_search_path(name: str, binary: Binary, env: Environment) -> list[Path]:
    folders = [expand_origin(entry, binary) or Path(entry) for entry in binary.rpath or ()]

    # A conda Python's own RPATH serves libraries that have no RUNPATH.
    python_prefix = Path(env.executable).parents[1]
    if binary.runpath is None and (python_prefix / "conda-meta").is_dir():
        folders.append(python_prefix / "lib")

    folders.extend(folders_in(SEARCH_VARIABLE))
    folders.extend(expand_origin(entry, binary) or Path(entry) for entry in binary.runpath or ())

    in_loader_cache = loader_libraries().get(name)
    if in_loader_cache:
        folders.append(in_loader_cache.parent)
    return folders


def folders_in(variable: str) -> list[Path]:
    entries = os.environ.get(variable, "").split(os.pathsep)
    return [Path(entry) for entry in entries if entry]


def installed_gpu_libraries(env: Environment) -> list[Path]:
    """Return NVIDIA's libraries wherever installers put them, whether or not the loader can find them."""
    files = list(loader_libraries().values())
    for folder in _gpu_library_folders(env):
        for pattern in _GPU_FILE_PATTERNS:
            files.extend(sorted(folder.glob(pattern)))
    return [file for file in files if gpu_stack_of(file.name)]


def _gpu_library_folders(env: Environment) -> list[Path]:
    folders: list[Path] = []
    for site in env.paths:
        for pattern in _GPU_FOLDERS_IN_SITE:
            folders.extend(Path(site).glob(pattern))

    prefixes = [Path(os.environ[name]) for name in _PREFIX_VARIABLES if os.environ.get(name)]
    prefixes.extend(Path("/usr/local").glob("cuda*"))
    for prefix in prefixes:
        folders.extend(prefix / name for name in _GPU_FOLDERS_IN_PREFIX)

    folders.extend(folders_in(SEARCH_VARIABLE))
    return folders


def installed_majors(gpu_libraries: list[Path]) -> dict[str, list[int]]:
    """Return the major versions of CUDA, cuDNN and TensorRT that these libraries belong to, in rising order."""
    majors_by_component: dict[str, set[int]] = {component: set() for component in STACK_NAMES}
    for component, major in filter(None, (gpu_stack_of(library.name) for library in gpu_libraries)):
        if major:  # 0 means that the name does not tell
            majors_by_component[component].add(major)
    return {component: sorted(majors) for component, majors in majors_by_component.items()}
