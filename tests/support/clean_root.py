"""Loading the CUDA provider where nothing of CUDA is installed."""

import json
import shutil
from pathlib import Path

from ortbuild.binary.contents import share_tree
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.recipe import SHIPPED
from ortbuild.runners.namespace import NamespaceRunner
from ortbuild.runners.roots import system_root
from ortbuild.store import Store
from ortbuild.targets import load_target
from support.natives import library
from support.real_tree import DATA

# The session gets as far as asking the driver, which takes every symbol of the provider to be resolved.
LOADS_CUDA = """import ctypes, json, onnxruntime
ctypes.CDLL("/job/libcuda.so.1")
try:
    onnxruntime.InferenceSession("/job/m.onnx", providers=["CUDAExecutionProvider"])
    ctypes.CDLL("libcudnn.so.9").cudnnGetVersion()  # cuDNN opens its parts itself
finally:
    print(json.dumps(sorted({line.split()[-1] for line in open("/proc/self/maps") if ".so" in line})))
"""


def assert_cuda_loads_from_inside(bundle):
    """`bundle` is a folder whose app is LOADS_CUDA."""
    job = Path("job").absolute()
    share_tree(bundle, job / "app")
    library(job / "libcuda.so.1", (DATA / "driver.c").read_text())
    shutil.copy(SHIPPED.parent / "examples/classifier/stripes.onnx", job / "m.onnx")
    Path("bookworm.yaml").write_text("{base: linux-x86_64, glibc: 2.36}")
    runner = NamespaceRunner(system_root(Fetcher(Store()), load_target("bookworm.yaml"), None))
    result = runner.run(job, [], program=f"app/{bundle.name}", timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "CUDA failure" in result.stdout + result.stderr
    loaded = json.loads(result.stdout.splitlines()[-1])
    inside = {Path(path).name.partition(".so")[0] for path in loaded if path.startswith("/job/app/")}
    assert {"libonnxruntime_providers_cuda", "libcudart", "libcublasLt", "libcudnn", "libcudnn_graph"} <= inside
    assert [path for path in loaded if not path.startswith("/job/app/") and "/libcu" in path] == ["/job/libcuda.so.1"]
