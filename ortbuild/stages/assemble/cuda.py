"""What changes in a wheel that is to carry NVIDIA's libraries, or must not have them."""

from pathlib import Path

from ortbuild.binary.wheel import WheelTree, set_headers
from ortbuild.providers.dependency_graph import library_name
from ortbuild.providers.tensorrt import PROVIDER as TENSORRT
from ortbuild.stages.assemble.settings import AssembleSettings

_FIND_CUDNN = """
import os

# cuDNN opens its parts by name, and Windows does not look for them beside it.
os.environ["PATH"] = os.path.dirname(os.path.abspath(__file__)) + os.pathsep + os.environ.get("PATH", "")
"""


def prepare_to_bundle_cuda(capi: Path, settings: AssembleSettings) -> None:
    if TENSORRT.name not in settings.providers:  # with no TensorRT beside it, it could never load
        (capi / library_name(str(TENSORRT.library), settings.target.os)).unlink(missing_ok=True)
    if settings.target.os == "windows":
        with (capi / "_ld_preload.py").open("a", encoding="utf-8", newline="\n") as hook:
            hook.write(_FIND_CUDNN)


def drop_nvidia_requirements(tree: WheelTree) -> None:
    """On a Jetson, the `cuda` and `cudnn` extras would install the libraries for Arm servers over JetPack's."""
    requirements = tree.metadata.get_all("Requires-Dist", [])
    kept = [line for line in requirements if not line.lower().startswith(("nvidia-", "cuda-toolkit"))]
    set_headers(tree.dist_info / "METADATA", "Requires-Dist", kept)
