"""ORT 1.21.0's CUDA and OpenVINO providers, really compiled, with fetched SDKs."""

from pathlib import Path

import pytest
from support.clean_root import LOADS_CUDA, assert_cuda_loads_from_inside

pytestmark = [pytest.mark.slow, pytest.mark.needs("linux", "g++", "patch", "debian")]


def test_the_openvino_wheel_runs_the_model_on_its_provider(build):
    output = build("openvino-source-debian")
    assert [(each["provider"], each["passed"]) for each in output["verification"]] == [
        ("openvino", True),
        ("cpu", True),
    ]
    assert set(output["verification"][0]["nodes"].values()) == {"OpenVINOExecutionProvider"}


@pytest.mark.needs("namespaces")
def test_the_cuda_wheel_has_one_architecture_and_its_provider_loads(build, cli):
    output = build("cuda-source-debian")
    assert (output["findings"], output["verification"][1]["passed"]) == ([], True)
    Path("turing.yaml").write_text("{base: host, cuda: 12.6, cudnn: 9, cuda_architectures: 75}")
    (error,) = cli("audit", output["wheel"], "--target=turing.yaml", "--provider=cuda", "--json", expect=1).findings()
    assert (error["code"], "only sm_86" in error["message"]) == ("gpu-architecture", True)

    Path("main.py").write_text(LOADS_CUDA)
    settings = [f"runtime.pip={output['wheel']}", "target.glibc=2.36", "bundle={entry: main.py, test: null}"]
    assert_cuda_loads_from_inside(build("cuda-bundle", *(f"--set={each}" for each in settings))["bundle"])
