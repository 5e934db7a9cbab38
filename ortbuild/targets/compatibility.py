"""Look-ups in compatibility.yaml and cpus.yaml."""

from ortbuild.targets.profile import Target, numbers
from ortbuild.targets.tables import Cpu, DebianRelease, GpuWheels, compatibility_table, cpu_table


def series(version: str) -> tuple[int, ...]:
    return numbers(version)[:2]


def model_ceilings(ort: str) -> tuple[int, int] | None:
    """An IR version and an opset above which `ort` surely refuses a model; None if it is newer than we know."""
    for row in compatibility_table().models:
        if series(row.ort) >= series(ort):
            return row.ir, row.opset
    return None


def lowest_loading(ir: int, opset: int) -> str | None:
    """The first series that is known to load such a model."""
    for row in compatibility_table().models:
        if row.ir >= ir and row.opset >= opset:
            return row.ort
    return None


def supports_numpy2(ort: str) -> bool:
    return series(ort) >= series(compatibility_table().numpy2.first)


def newest_gcc(ort: str) -> int | None:
    for row in compatibility_table().newest_gcc:
        if series(ort) <= series(row.up_to):
            return row.gcc
    return None


def uses_dependency(name: str, build_description: str) -> bool:
    words = compatibility_table().optional_dependencies.words.get(name)
    return words is None or any(word in build_description.lower() for word in words)


def gpu_wheels_for(target: Target) -> str | None:
    """The newest onnxruntime-gpu releases that fit a target's CUDA, cuDNN and GPUs, as a requirement."""
    for row in reversed(compatibility_table().gpu_wheels):
        stack_fits = _major_fits(target.cuda, row.cuda) and _major_fits(target.cudnn, row.cudnn)
        gpus_fit = all(_has_code_for(gpu, row) for gpu in target.cuda_architectures)
        if row.arch == target.arch and stack_fits and gpus_fit:
            return f"onnxruntime-gpu{row.versions}"
    return None


def _major_fits(stated: str | None, needed: int) -> bool:
    return not stated or numbers(stated)[0] == needed


def _has_code_for(gpu: int, row: GpuWheels) -> bool:
    if row.ptx and gpu >= row.ptx:
        return True
    return any(code <= gpu and code // 10 == gpu // 10 for code in row.code)


def lowest_driver(cuda_major: int) -> int | None:
    return compatibility_table().lowest_driver.by_cuda.get(cuda_major)


def cpu_facts(target: Target) -> Cpu:
    """Of an Arm target's core, or else of the oldest that its architecture may have."""
    named = (target.cpu or "").partition(",")[0]
    # The table has the 64-bit features and flags of the 64-bit cores.
    if named in cpu_table() and not target.architecture.is_32_bit:
        return cpu_table()[named]
    return cpu_table()[str(target.architecture.oldest_cpu)]


def release_standing_in(target: Target) -> DebianRelease:
    """The oldest Debian release that is not older than the target."""
    releases = compatibility_table().debian_releases
    for release in releases:
        if numbers(release.glibc) >= numbers(target.glibc or ""):
            return release
    return releases[-1]
