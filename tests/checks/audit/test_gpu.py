"""Published CUDA wheels and real nvcc output. No GPU is needed."""

import re
from pathlib import Path

import pytest
from support.machine import output_of, tool
from support.natives import library
from support.wheels import published, unpacked

from ortbuild.models.probe import devices

pytestmark = pytest.mark.needs("linux")
CUDA_12 = {"base": "linux-x86_64", "cuda": "12.6", "cudnn": "9", "cuda_architectures": 86}
CUDA_13 = CUDA_12 | {"cuda": "13.0"}
GPU_11, GPU_13 = "onnxruntime-gpu==1.18.1", "onnxruntime-gpu==1.32.0"


def test_the_wrong_cuda_major_names_the_libraries_and_a_version_that_fits(audit):
    (error,) = audit(published(GPU_11), CUDA_12, "--provider", "cuda").findings()
    assert error["code"] == "gpu-stack-mismatch"
    assert all(name in error["message"] for name in ("libcublas.so.11", "libcudnn.so.8", "CUDA 11, cuDNN 8"))
    assert "onnxruntime-gpu>=1.19,<1.27" in error["fix"]


def test_only_the_providers_that_are_asked_for_are_judged(audit):
    folder = unpacked(published(GPU_13), "site")
    assert audit(folder).codes("note") == {"library-missing"}
    assert audit(folder).codes() == audit(folder, CUDA_13, "--provider", "cuda").codes() == set()
    assert "libnvinfer.so.10" in audit(folder, CUDA_13, "--provider", "tensorrt").findings()[0]["message"]
    # cuDNN is not among this release's imports.
    (error,) = audit(folder, {"base": "linux-x86_64", "cuda": "13.0"}, "--provider", "cuda").findings()
    assert error["message"].startswith("It needs libcudnn.so.9.")
    (error,) = audit(folder, CUDA_13 | {"cuda_architectures": 100}, "--provider", "cuda").findings()
    assert "no code for the sm_100" in error["message"]
    assert "sm_75, sm_80, sm_86, sm_89, sm_90a" in error["message"]


@pytest.mark.needs("gcc")
def test_a_library_that_is_present_but_unreachable(audit, repair):
    site = unpacked(published(GPU_13), "site")
    library(site / "nvidia/cu13/lib/libcurand.so.10")
    target = {"base": "linux-x86_64", "cudnn": "9", "libraries": ["libcublas*.so.13", "libcudart.so.13"]}
    (error,) = audit(site, target, "--provider", "cuda").findings()
    assert error["code"] == "library-unreachable"
    assert "at nvidia/cu13/lib/libcurand.so.10 but not on the loader's path" in error["message"]
    assert audit(repair(site, target, "--provider", "cuda"), target, "--provider", "cuda").codes() == set()


@pytest.mark.needs("nvcc")
def test_machine_code_and_ptx_count_only_forwards(audit):
    Path("k.cu").write_text("__global__ void k(float* x) { x[0] = 1; }")
    codes = {
        "sass": "arch=compute_80,code=sm_80",
        "ptx": "arch=compute_86,code=compute_86",
        "exact": "arch=compute_90a,code=compute_90a",
    }
    for name, code in codes.items():
        Path(name).mkdir()
        output_of(
            tool("nvcc"), "-shared", "-Xcompiler=-fPIC", "-cudart=none", "-gencode", code, "k.cu", "-o", f"{name}/k.so"
        )

    def verdict(folder, gpu):
        found = audit(folder, {"base": "host", "cuda_architectures": gpu}).json["findings"]
        return [each["code"] for each in found if each["code"].startswith("gpu")]

    assert [verdict("sass", gpu) for gpu in (80, 89, 87, 90)] == [[], [], ["gpu-architecture"], ["gpu-architecture"]]
    assert [verdict("ptx", gpu) for gpu in (87, 120, 80)] == [["gpu-ptx-only"], ["gpu-ptx-only"], ["gpu-architecture"]]
    assert [verdict("exact", gpu) for gpu in (90, 100)] == [["gpu-ptx-only"], ["gpu-architecture"]]


@pytest.mark.needs("gcc")
@pytest.mark.skipif(devices.is_present("NVIDIA GPU"), reason="needs a machine without a GPU")
def test_cuda_is_not_run_without_a_device_and_an_error_when_it_falls_back(verify, monkeypatch):
    result = verify(published(GPU_13), "host", "--provider", "cuda", expect=3)
    assert [(p["mode"], p["passed"], p["reason"]) for p in result.json["verification"]] == [
        ("not-run", None, "this machine has no NVIDIA GPU")
    ]
    driver = library("driver/libcuda.so.1", (Path(__file__).parents[2] / "data" / "driver.c").read_text())
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.parent))
    (error,) = verify(published(GPU_13), "host", "--provider", "cuda", expect=1).findings()
    assert error["code"] == "provider-fallback"
    assert "libcublasLt.so.13: cannot open shared object file" in error["message"]


@pytest.mark.parametrize(
    ("recipe", "architectures"), [("cuda-latest", "75;80;86;89;90;120;120-virtual"), ("jetson-cuda", "87")]
)
def test_a_build_keeps_ptx_for_newer_cards_except_on_a_jetson(cli, recipe, architectures):
    preview = cli("build", recipe, "--dry-run", "--json").out
    assert set(re.findall(r"CMAKE_CUDA_ARCHITECTURES=([\w;-]+)", preview)) == {architectures}
