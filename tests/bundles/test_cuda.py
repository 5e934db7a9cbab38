"""Bundles that carry CUDA, from NVIDIA's real wheels."""

from pathlib import Path

import pytest
from support.clean_root import LOADS_CUDA, assert_cuda_loads_from_inside

from ortbuild.models.probe import devices

pytestmark = pytest.mark.needs("linux", "debian")
CUDA_RAN = True if devices.is_present("NVIDIA GPU") else None


@pytest.mark.heavy
@pytest.mark.needs("gcc", "namespaces")
def test_the_provider_loads_with_nothing_but_a_driver(build, cli):
    Path("main.py").write_text(LOADS_CUDA)
    output = build("cuda-bundle", "--set=bundle={entry: main.py, test: null}")
    assert [proof["passed"] for proof in output["verification"]] == [CUDA_RAN, True, True]
    audit = cli("audit", output["bundle"], "--target=linux-x86_64", "--provider=cuda", "--json", expect=0)
    assert output["findings"] == audit.json["findings"] == []
    assert list(output["bundle"].rglob("libcuda.so*")) == []
    assert_cuda_loads_from_inside(output["bundle"])


@pytest.mark.slow
@pytest.mark.needs("wine")
def test_the_windows_bundle_has_cuda_beside_its_provider(build):
    output = build("windows-cuda-bundle")
    assert (output["findings"], [proof["passed"] for proof in output["verification"]]) == ([], [None, True, True])
    (provider,) = output["bundle"].rglob("onnxruntime_providers_cuda.dll")
    assert {"cublasLt64_12.dll", "cudnn64_9.dll", "cudnn_ops64_9.dll"} <= {f.name for f in provider.parent.iterdir()}
    assert list(output["bundle"].rglob("nvcuda.dll")) == []
