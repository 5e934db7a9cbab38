"""Bundles that carry CUDA, from NVIDIA's real wheels."""

from pathlib import Path

import pytest
from support.clean_root import LOADS_CUDA, assert_cuda_loads_from_inside
from support.releases import build_without_a_network

from ortbuild.models.probe import devices

pytestmark = pytest.mark.needs("linux", "debian")
CUDA_RAN = True if devices.is_present("NVIDIA GPU") else None
LOADS_UNDER_WINE = """import ctypes, pathlib, onnxruntime
onnxruntime.InferenceSession(pathlib.Path(__file__).with_name("stripes.onnx"), providers=["CUDAExecutionProvider"])
assert ctypes.windll.kernel32.GetModuleHandleW("onnxruntime_providers_cuda.dll")
assert ctypes.CDLL("cudnn64_9.dll").cudnnGetVersion() > 90000  # cuDNN opens its parts itself
"""


@pytest.mark.heavy
@pytest.mark.needs("gcc", "namespaces")
def test_the_provider_loads_with_nothing_but_a_driver(cli, own_cache):
    Path("main.py").write_text(LOADS_CUDA)
    Path("r.yaml").write_text("extends: cuda-bundle\nbundle: {entry: main.py, test: null}")
    output = build_without_a_network("r.yaml")
    assert [proof["passed"] for proof in output["verification"]] == [CUDA_RAN, True, None]
    audit = cli("audit", output["bundle"], "--target=linux-x86_64", "--provider=cuda", "--json", expect=0)
    assert output["findings"] == audit.json["findings"] == []
    assert list(output["bundle"].rglob("libcuda.so*")) == []
    assert_cuda_loads_from_inside(output["bundle"])


@pytest.mark.slow
@pytest.mark.needs("wine")
def test_the_windows_provider_loads_under_wine(build):
    Path("main.py").write_text(LOADS_UNDER_WINE)
    output = build("windows-cuda-bundle", "--set=bundle={entry: main.py, test: []}")
    assert (output["findings"], [proof["passed"] for proof in output["verification"]]) == ([], [None, True, True, None])
    assert list(output["bundle"].rglob("nvcuda.dll")) == []
