"""The base image and the build arguments that give the `cuda` and `jetson` builders a target's CUDA."""

from ortbuild.containers.base_table import CudaBase, base_table
from ortbuild.targets import Target, major_version, numbers, series
from ortbuild.targets.fit import gpu_clashes
from ortbuild.targets.tables import compatibility_table


def cuda_base(builder: str, target: Target) -> CudaBase | None:
    """Return the base with the newest CUDA that is no newer than the target's, or else the nearest above it.

    Return None if no base has the target's major versions of CUDA and cuDNN, and can compile for its GPUs.
    """
    wanted = _wanted_cuda(target)
    bases = [base for base in base_table().cuda_bases[builder] if _can_compile(base, wanted, target)]
    if not bases:
        return None

    cudnn = major_version(target.cudnn) if target.cudnn else max(base.cudnn for base in bases)
    bases = [base for base in bases if base.cudnn == cudnn]
    for base in reversed(bases):
        if series(base.cuda) <= series(wanted):
            return base
    return bases[0] if bases else None


def has_usual_cuda(target: Target) -> bool:
    """Return whether the target's CUDA has the same major version as the one in the Dockerfiles' default bases."""
    return major_version(_wanted_cuda(target)) == major_version(base_table().usual_cuda.version)


def tensorrt_for(target: Target) -> str:
    """Return the version of TensorRT to install, or an empty string if none is known for the target's CUDA."""
    if target.tensorrt:
        return target.tensorrt
    cuda_major = major_version(_wanted_cuda(target))
    return base_table().usual_tensorrt.by_cuda.get(cuda_major, "")


def jetpack_arguments(target: Target) -> dict[str, str]:
    """Return the arguments with which the `jetson` builder installs a JetPack that has no image."""
    base = cuda_base("jetson", target)
    if not base or not base.installs_jetpack:
        return {}
    suites = {suite.cuda: suite.name for suite in compatibility_table().jetson_suites}
    return {"JETPACK_SUITE": suites[base.cuda], "JETPACK_CUDA": base.cuda}


def _wanted_cuda(target: Target) -> str:
    usual = base_table().usual_cuda.version
    if not target.cuda or numbers(target.cuda) == (major_version(usual),):
        return usual
    return target.cuda


def _can_compile(base: CudaBase, wanted_cuda: str, target: Target) -> bool:
    if major_version(base.cuda) != major_version(wanted_cuda):
        return False
    with_that_cuda = target.model_copy(update={"cuda": base.cuda})
    return not any(gpu_clashes(with_that_cuda))
