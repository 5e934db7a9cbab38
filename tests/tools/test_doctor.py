"""Real environments, which have no ortbuild."""

import shutil
import sys
from pathlib import Path

import pytest
from support.natives import library
from support.real_tree import DATA
from support.wheels import ORT, published, unpacked

from ortbuild.models.probe import devices
from ortbuild.tools.doctor.hardware import board

pytestmark = [
    pytest.mark.needs("linux"),
    pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="needs Python 3.11"),
]


@pytest.fixture
def examine(cli, venv):
    python = venv()

    def run(*options, install=(), expect):
        for requirement in install:
            unpacked(published(requirement), run.site)
        return cli("doctor", "--python", python, "--json", *options, expect=expect)

    run.site = next(python.parents[1].glob("lib/*/site-packages"))
    return run


def test_an_empty_then_a_healthy_environment(examine):
    (error,) = examine(expect=1).findings()
    assert (error["code"], error["fix"].endswith("-m pip install onnxruntime")) == ("not-installed", True)
    report = examine(install=[ORT, "numpy"], expect=0).json
    assert (report["findings"], report["environment"]["flavours"]) == ([], ["onnxruntime 1.23.2"])
    assert [(proof["provider"], proof["passed"]) for proof in report["verification"]] == [("cpu", True)]
    tools = {tool["name"]: tool for tool in report["tools"]}
    assert (tools["wine"]["path"], "apt install wine" in tools["wine"]["get"]) == (shutil.which("wine"), True)
    (error,) = examine("--provider", "cuda", expect=1).findings()
    assert (error["code"], error["fix"].endswith("install onnxruntime-gpu")) == ("provider-missing", True)
    Path("onnxruntime.py").touch()
    assert examine(expect=0).codes("warning") == {"package-shadowed"}


def test_two_flavours_and_what_removing_one_leaves(examine):
    result = examine(install=["onnxruntime-openvino==1.24.1", ORT, "numpy"], expect=1)
    clash = next(error for error in result.findings() if error["code"] == "two-flavours")
    assert "uninstall -y" in clash["fix"]
    assert clash["fix"].endswith("install onnxruntime-openvino==1.24.1")
    (record,) = examine.site.glob("onnxruntime-1*/RECORD")
    for line in record.read_text().splitlines():
        (examine.site / line.partition(",")[0]).unlink(missing_ok=True)
    assert "half-removed" in examine(expect=1).codes()


def test_a_crash_from_numpy_2_is_survived_and_explained(examine):
    errors = {error["code"]: error for error in examine(install=["onnxruntime==1.16.3", "numpy"], expect=1).findings()}
    assert errors["numpy-abi"]["fix"].endswith("install 'numpy<2'")
    assert errors.keys() & {"run-crashed", "run-failed"}


@pytest.mark.needs("gcc")
@pytest.mark.skipif(devices.is_present("NVIDIA GPU"), reason="needs a machine without a GPU")
def test_why_cuda_falls_back(examine, monkeypatch):
    def errors():
        return {error["code"]: error for error in examine("--provider", "cuda", expect=1).findings()}

    assert "no-device" in examine(install=["onnxruntime-gpu==1.32.0", "numpy"], expect=0).codes("warning")
    driver = library("driver/libcuda.so.1", (DATA / "driver.c").read_text())
    hidden = library(examine.site / "nvidia/cu13/lib/libcurand.so.10")
    library(examine.site / "nvidia/cudnn/lib/libcudnn.so.8")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.parent))
    found = errors()
    assert f"libcurand.so.10 is installed at {hidden}" in found["library-unreachable"]["message"]
    assert str(hidden.parent) in found["library-unreachable"]["fix"]
    assert "built for cuDNN 9, and this machine has 8" in found["gpu-stack-mismatch"]["message"]
    assert "nvidia-cudnn-cu13==9.*" in found["gpu-stack-mismatch"]["fix"]
    assert "Install driver 580" in found["driver-too-old"]["fix"]
    assert "cannot open shared object file" in found["provider-fallback"]["message"]

    shutil.copy(hidden, driver.parent)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{driver.parent}:{hidden.parent}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("CUDA_PATH", "/no/cuda-11.8")
    result = examine("--provider", "cuda", expect=1)
    assert "gpu-hidden" in result.codes()
    assert {"library-shadowed", "cuda-path"} <= result.codes("warning")


def test_something_that_is_not_python(cli):
    assert "not a working Python" in cli("doctor", "--python", shutil.which("true"), expect=2).err
    assert "There is no interpreter" in cli("doctor", "--python", "nonesuch", expect=2).err


def test_the_board_is_read(tmp_path):
    for name, text in {
        "proc/device-tree/model": "NVIDIA Jetson Orin\0",
        "etc/nv_tegra_release": "# R36 (release)\n#",
    }.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    assert board(tmp_path) == "NVIDIA Jetson Orin; R36 (release)"
