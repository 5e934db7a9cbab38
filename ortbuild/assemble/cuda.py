"""What changes in a wheel that is to carry NVIDIA's libraries."""

from pathlib import Path

from ortbuild.plan import Plan
from ortbuild.providers.loading import library_name
from ortbuild.providers.tensorrt import PROVIDER as TENSORRT

_FIND_CUDNN = """
import os

# cuDNN opens its parts by name, and Windows does not look for them beside it.
os.environ["PATH"] = os.path.dirname(os.path.abspath(__file__)) + os.pathsep + os.environ.get("PATH", "")
"""


def prepare_to_carry_cuda(capi: Path, plan: Plan) -> None:
    if TENSORRT.name not in plan.providers:  # with no TensorRT beside it, it could never load
        (capi / library_name(str(TENSORRT.library), plan.target.os)).unlink(missing_ok=True)
    if plan.target.os == "windows":
        with (capi / "_ld_preload.py").open("a", encoding="utf-8", newline="\n") as hook:
            hook.write(_FIND_CUDNN)
