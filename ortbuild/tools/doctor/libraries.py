"""Checks of the libraries that a provider needs against those that this machine's loader finds."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ortbuild.binary.facts import Binary
from ortbuild.providers.cuda import package_with
from ortbuild.providers.dependency_graph import always_loaded_by, needed_majors
from ortbuild.results import Finding
from ortbuild.targets import host
from ortbuild.targets.compatibility import gpu_wheels_for
from ortbuild.targets.libraries import (
    STACK_NAMES,
    gpu_stack_of,
    is_driver,
    is_standard,
    is_vc_runtime,
    ships_with_python,
)
from ortbuild.tools.doctor.environment import Environment
from ortbuild.tools.doctor.search import how_to_stop_loading, installed_majors, reachable_copies


def library_findings(binary: Binary, env: Environment, gpu_libraries: list[Path]) -> Iterator[Finding]:
    """Yield findings for the binary's dependencies that are shadowed, out of the loader's reach, or missing."""
    unreachable: dict[str, Path] = {}
    missing: list[str] = []
    for name in always_loaded_by(binary):
        if name.startswith("/") or is_driver(name) or ships_with_python(name):
            continue
        copies = reachable_copies(name, binary, env)
        if len(copies) > 1 and _version_matters(name):
            message = f"This copy is loaded in place of {copies[1]}."
            fix = f"None, if that is meant. Otherwise: {how_to_stop_loading(copies[0])}"
            yield Finding("library-shadowed", "warning", str(copies[0]), message, fix)
        if copies or is_standard(host(), name):
            continue

        installed_copy = next((file for file in gpu_libraries if file.name.lower() == name.lower()), None)
        if installed_copy:
            unreachable[name] = installed_copy
        else:
            missing.append(name)

    if unreachable:
        yield _unreachable_finding(binary, unreachable)
    if missing:
        yield _missing_finding(binary, missing, env, installed_majors(gpu_libraries))


def _version_matters(name: str) -> bool:
    """Return whether loading the wrong one of several copies of this library is a known source of faults."""
    return gpu_stack_of(name) is not None or is_vc_runtime(name) or name.startswith("libstdc++")


def _unreachable_finding(binary: Binary, files_by_name: Mapping[str, Path]) -> Finding:
    locations = "; ".join(f"{name} is installed at {file}" for name, file in files_by_name.items())
    message = f"{locations}, but not on the loader's path."

    folders = dict.fromkeys(str(file.parent) for file in files_by_name.values())
    new_entries = os.pathsep.join(folders)
    if os.name == "nt":
        command = f'set "PATH={new_entries};%PATH%"'
    else:
        # No colon may be left at the end, since an empty entry stands for the working folder.
        old_entries = '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'
        command = f"export LD_LIBRARY_PATH={shlex.quote(new_entries)}{old_entries}"
    return Finding("library-unreachable", "error", str(binary.path), message, command)


def _missing_finding(
    binary: Binary, names: Sequence[str], env: Environment, installed: Mapping[str, list[int]]
) -> Finding:
    """Return the finding for missing libraries. `installed` has this machine's major versions of the GPU stack."""
    path = str(binary.path)
    message = f"It needs {', '.join(names)}, which this machine lacks."
    if any(is_vc_runtime(name) for name in names):
        return Finding("vc-runtime-missing", "error", path, message, "winget install Microsoft.VCRedist.2015+.x64")

    needed = needed_majors(binary)
    fix = _install_advice(names, needed.get("cuda"), env)
    mismatches = _version_mismatches(names, needed, installed)
    if not mismatches:
        return Finding("library-missing", "error", path, message, fix)

    matching_release = _release_for_installed_stack(installed)
    if matching_release:
        fix = f"For the release that fits: {env.pip_command('install', matching_release)}. Or: {fix}"
    return Finding("gpu-stack-mismatch", "error", path, " ".join([message, *mismatches]), fix)


def _install_advice(names: Sequence[str], cuda_major: int | None, env: Environment) -> str:
    requirements = dict.fromkeys(filter(None, (_pip_requirement(name, cuda_major) for name in names)))
    if not requirements:
        return "Install it."
    return f"{env.pip_command('install', *requirements)}, then run doctor again."


def _pip_requirement(library_name: str, cuda_major: int | None) -> str | None:
    """Return the requirement for NVIDIA's wheel that has the library, if there is one."""
    stack = gpu_stack_of(library_name)
    if stack is None or not cuda_major:
        return None

    component, major = stack
    if component == "cuda":
        return package_with(library_name, cuda_major)
    project = "nvidia-cudnn" if component == "cudnn" else "tensorrt"
    return f"{project}-cu{cuda_major}=={major}.*"


def _version_mismatches(
    missing_names: Sequence[str], needed: Mapping[str, int], installed: Mapping[str, list[int]]
) -> list[str]:
    """Return a sentence for each of CUDA, cuDNN and TensorRT that is missing only in the needed version."""
    missing_components = {component for component, _major in filter(None, map(gpu_stack_of, missing_names))}
    sentences = []
    for component, needed_major in needed.items():
        majors = installed[component]
        if component in missing_components and majors and needed_major not in majors:
            versions = " and ".join(str(major) for major in majors)
            title = STACK_NAMES[component]
            sentences.append(f"It is built for {title} {needed_major}, and this machine has {versions}.")
    return sentences


def _release_for_installed_stack(installed: Mapping[str, list[int]]) -> str | None:
    """Return a requirement for the onnxruntime-gpu releases that fit this machine's newest GPU libraries."""
    newest_versions = {component: str(max(majors)) for component, majors in installed.items() if majors}
    machine = host().model_copy(update=newest_versions)
    return gpu_wheels_for(machine)
