"""The libraries that a provider needs, against those that this machine's loader finds."""

import os
from collections.abc import Iterator
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.binary.loader import expand_origin
from ortbuild.providers.cuda import package_with
from ortbuild.providers.dependency_graph import always_loaded_by, needed_majors
from ortbuild.results import Finding
from ortbuild.targets import host
from ortbuild.targets.compatibility import gpu_wheels_for
from ortbuild.targets.host import loader_libraries
from ortbuild.targets.libraries import (
    STACK_NAMES,
    gpu_stack_of,
    is_driver,
    is_standard,
    is_vc_runtime,
    ships_with_python,
)
from ortbuild.tools.doctor.environment import Environment

SEARCH_VARIABLE = "PATH" if os.name == "nt" else "LD_LIBRARY_PATH"
_IN_SITE = ("nvidia/*/lib", "nvidia/*/bin", "nvidia/*/bin/x86_64", "tensorrt_libs", "torch/lib")


def required_by(binary: Binary) -> list[str]:
    names = always_loaded_by(binary)
    return [name for name in names if not (is_driver(name) or ships_with_python(name) or name.startswith("/"))]


def reachable(name: str, binary: Binary, env: Environment) -> list[Path]:
    """Every copy on the loader's path, the winner first."""
    listed = [Path(entry) for entry in os.environ.get(SEARCH_VARIABLE, "").split(os.pathsep) if entry]
    if binary.format == "pe":
        system = Path(os.environ.get("SYSTEMROOT", ""), "System32")
        vendored = binary.path.parents[2].glob("onnxruntime*.libs")
        folders = [binary.path.parent, *vendored, Path(env.executable).parent, system, *listed]
    else:
        rpath, runpath = (
            [expand_origin(e, binary) or Path(e) for e in part or ()] for part in (binary.rpath, binary.runpath)
        )
        cached = [loader_libraries()[name].parent] if name in loader_libraries() else []
        # A conda Python's own RPATH serves libraries that have no RUNPATH.
        conda = [Path(env.executable).parents[1] / "lib"] if binary.runpath is None else []
        is_conda = (Path(env.executable).parents[1] / "conda-meta").is_dir()
        folders = [*rpath, *(conda if is_conda else []), *listed, *runpath, *cached]
    copies = {
        (folder / name).resolve(): folder / name for folder in reversed(folders) if os.access(folder / name, os.R_OK)
    }
    return sorted(copies.values(), key=lambda copy: folders.index(copy.parent))


def installed_gpu_libraries(env: Environment) -> list[Path]:
    """NVIDIA's libraries wherever installers put them, on the loader's path or not."""
    folders = [folder for site in env.paths for pattern in _IN_SITE for folder in Path(site).glob(pattern)]
    homes = [Path(os.environ[name]) for name in ("CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX") if os.environ.get(name)]
    folders += [home / part for home in (*homes, *Path("/usr/local").glob("cuda*")) for part in ("lib64", "lib", "bin")]
    folders += [Path(entry) for entry in os.environ.get(SEARCH_VARIABLE, "").split(os.pathsep) if entry]
    files = [file for folder in folders for pattern in ("*cu*", "*nv*") for file in sorted(folder.glob(pattern))]
    return [file for file in (*loader_libraries().values(), *files) if gpu_stack_of(file.name)]


def majors_found(libraries: list[Path]) -> dict[str, list[int]]:
    stacks = sorted({stack for file in libraries if (stack := gpu_stack_of(file.name)) and stack[1]})
    return {part: [major for each, major in stacks if each == part] for part in STACK_NAMES}


def library_findings(binary: Binary, env: Environment, installed: list[Path]) -> Iterator[Finding]:
    path, absent, hidden = str(binary.path), [], {}
    for name in required_by(binary):
        copies = reachable(name, binary, env)
        if len(copies) > 1 and (gpu_stack_of(name) or is_vc_runtime(name) or name.startswith("libstdc++")):
            message = f"This copy is loaded in place of {copies[1]}."
            fix = f"If that is not meant, remove it or take {copies[0].parent} off {SEARCH_VARIABLE}."
            yield Finding("library-shadowed", "warning", str(copies[0]), message, fix)
        elif not copies and not is_standard(host(), name):
            if elsewhere := next((file for file in installed if file.name.lower() == name.lower()), None):
                hidden[name] = elsewhere
            else:
                absent.append(name)
    if hidden:
        places = "; ".join(f"{name} is installed at {file}" for name, file in hidden.items())
        folders = os.pathsep.join(dict.fromkeys(str(file.parent) for file in hidden.values()))
        command = (
            f'set "PATH={folders};%PATH%"'
            if os.name == "nt"
            else f'export LD_LIBRARY_PATH="{folders}:$LD_LIBRARY_PATH"'
        )
        yield Finding("library-unreachable", "error", path, f"{places}, but not on the loader's path.", command)
    if absent:
        yield _absent(path, absent, binary, env, majors_found(installed))


def _absent(path: str, names: list[str], binary: Binary, env: Environment, found: dict[str, list[int]]) -> Finding:
    message = f"It needs {', '.join(names)}, which this machine lacks."
    if any(map(is_vc_runtime, names)):
        return Finding("vc-runtime-missing", "error", path, message, "winget install Microsoft.VCRedist.2015+.x64")
    needs = needed_majors(binary)
    packages = list(dict.fromkeys(filter(None, (_pip_package(name, needs) for name in names))))
    fix = f"{env.pip('install', *packages)}, then run doctor again." if packages else "Install it."
    parts = {stack[0] for name in names if (stack := gpu_stack_of(name))}
    clashes = [
        f"It is built for {STACK_NAMES[part]} {major}, and this machine has {' and '.join(map(str, found[part]))}."
        for part, major in needs.items()
        if part in parts and found[part] and major not in found[part]
    ]
    if not clashes:
        return Finding("library-missing", "error", path, message, fix)
    newest = {part: str(majors[-1]) for part, majors in found.items() if majors}
    if fitting := gpu_wheels_for(host().model_copy(update=newest)):
        fix = f"For the release that fits: {env.pip('install', fitting)}. Or: {fix}"
    return Finding("gpu-stack-mismatch", "error", path, " ".join([message, *clashes]), fix)


def _pip_package(name: str, needs: dict[str, int]) -> str | None:
    stack, cuda = gpu_stack_of(name), needs.get("cuda")
    if not (stack and cuda):
        return None
    if stack[0] != "cuda":
        return f"{'nvidia-cudnn' if stack[0] == 'cudnn' else 'tensorrt'}-cu{cuda}=={stack[1]}.*"
    return package_with(name, cuda)
