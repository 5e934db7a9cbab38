"""A CUDA toolkit that runs on x86-64 and compiles for Arm: conda-forge's nvcc over NVIDIA's Arm libraries."""

from pathlib import Path

from ortbuild.binary.contents import share_tree
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_MAX_AGE, Fetcher
from ortbuild.inputs.wheels.nvidia import fetch_arm_libraries
from ortbuild.store import fingerprint
from ortbuild.targets import Target, series_text

_COMPILER_PACKAGES = (
    "cuda-nvcc-tools",
    "cuda-nvvm-tools",
    "cuda-nvvm-impl",
    "cuda-nvcc-dev_linux-64",
    "cuda-crt-dev_linux-64",
    "cuda-cccl_linux-64",
)
_EMPTY_STATIC_LIBRARY = b"!<arch>\n"


def fetch_cross_toolkit(fetcher: Fetcher, target: Target, builder: Target) -> Path:
    """Return a folder that serves as the home of both CUDA and cuDNN."""
    version = series_text(target.cuda)
    packages = [f"cuda-version {version}.*", *_COMPILER_PACKAGES]
    compiler = conda_prefix(fetcher, packages, builder, TOOLS_MAX_AGE)
    libraries = fetch_arm_libraries(fetcher, target)

    def fill(home: Path) -> None:
        share_tree(libraries, home)
        share_tree(compiler / "bin", home / "bin")
        share_tree(compiler / "nvvm", home / "nvvm")
        # The compiler's own headers are the same for every architecture.
        share_tree(compiler / "targets" / "x86_64-linux" / "include", home / "include")

        # CMake always links this library, which CUDA 12's wheel lacks. Only kernels that launch kernels use it.
        device_runtime = home / "lib" / "libcudadevrt.a"
        if not device_runtime.exists():
            device_runtime.write_bytes(_EMPTY_STATIC_LIBRARY)

    # Both are folders in the store, where the parent's name is the key of the content.
    key = fingerprint(compiler.parent.name, libraries.parent.name)
    return fetcher.store.tree(f"cuda-cross-{key}", fill)
