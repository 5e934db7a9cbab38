"""ORT 1.21.0's CUDA and OpenVINO providers, really compiled, with fetched SDKs and then no network."""

from pathlib import Path

import pytest
from support.clean_root import LOADS_CUDA, assert_cuda_loads_from_inside
from support.releases import build_without_a_network
from support.wheels import unpacked

from ortbuild.files import files_under
from ortbuild.store import Store

pytestmark = [pytest.mark.slow, pytest.mark.needs("linux", "g++", "patch", "debian", "namespaces")]


def assert_no_path_in(wheel):
    files = files_under(unpacked(wheel, "unpacked"))
    assert [file.name for file in files if str(Store().root).encode() in file.read_bytes()] == []


def test_the_openvino_wheel_runs_the_model_on_its_provider():
    output = build_without_a_network("openvino-source-debian")
    assert [(each["provider"], each["passed"]) for each in output["verification"]] == [
        ("openvino", True),
        ("cpu", True),
    ]
    assert set(output["verification"][0]["nodes"].values()) == {"OpenVINOExecutionProvider"}
    assert_no_path_in(output["wheel"])


def test_the_cuda_wheel_has_one_architecture_and_its_provider_loads(build, cli):
    output = build_without_a_network("cuda-source-debian")
    assert (output["findings"], output["verification"][1]["passed"]) == ([], True)
    assert_no_path_in(output["wheel"])
    Path("turing.yaml").write_text("{base: host, cuda: 12.6, cudnn: 9, cuda_architectures: 75}")
    (error,) = cli("audit", output["wheel"], "--target=turing.yaml", "--provider=cuda", "--json", expect=1).findings()
    assert (error["code"], "only sm_86" in error["message"]) == ("gpu-architecture", True)

    Path("main.py").write_text(LOADS_CUDA)
    settings = [f"runtime.pip={output['wheel']}", "target=host", "bundle={entry: main.py, test: null}"]
    assert_cuda_loads_from_inside(build("cuda-bundle", *(f"--set={each}" for each in settings))["bundle"])
