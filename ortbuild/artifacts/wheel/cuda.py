"""Changes to a wheel that will bundle NVIDIA's libraries, or that must not install them."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.archives.wheel import WheelTree, set_headers
from ortbuild.providers.tensorrt import PROVIDER as TENSORRT
from ortbuild.targets import Target

_NVIDIA_PACKAGE_PREFIXES = ("nvidia-", "cuda-toolkit")
_FIND_CUDNN = """
import os

# cuDNN opens its parts by name, and Windows does not look for them beside it.
os.environ["PATH"] = os.path.dirname(os.path.abspath(__file__)) + os.pathsep + os.environ.get("PATH", "")
"""


def prepare_to_bundle_cuda(capi: Path, target: Target, providers: Sequence[str]) -> None:
    """Get the wheel's onnxruntime/capi folder ready for the repair, which adds CUDA and cuDNN."""
    if TENSORRT.name not in providers:
        # TensorRT will not be bundled, so its provider could never load.
        tensorrt_provider = capi / target.platform.library_name(str(TENSORRT.library))
        tensorrt_provider.unlink(missing_ok=True)

    if target.platform.binary_format == "pe":
        preload_hook = capi / "_ld_preload.py"
        with preload_hook.open("a", encoding="utf-8", newline="\n") as stream:
            stream.write(_FIND_CUDNN)


def drop_nvidia_requirements(tree: WheelTree) -> None:
    """Remove NVIDIA's packages from the wheel's requirements.

    On a Jetson, the `cuda` and `cudnn` extras would install the libraries for Arm servers over JetPack's.
    """
    requirements = tree.metadata.get_all("Requires-Dist", [])
    kept = [line for line in requirements if not line.lower().startswith(_NVIDIA_PACKAGE_PREFIXES)]
    set_headers(tree.dist_info / "METADATA", "Requires-Dist", kept)
