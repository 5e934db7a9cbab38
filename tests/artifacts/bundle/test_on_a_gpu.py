"""What only a real NVIDIA GPU can show. Its driver must take CUDA 12."""

import pytest
from support import models
from support.machine import output_of

pytestmark = [pytest.mark.gpu, pytest.mark.heavy, pytest.mark.needs("linux")]
CARRYING = ("cuda-bundle", "--set=outputs=wheel", "--set=target=host")


@pytest.fixture
def output(build):
    return build(*CARRYING)


def test_the_model_runs_on_the_gpu_and_agrees_with_the_cpu(output, cli):
    *proofs, app = [each for each in output["verification"] if each["provider"] == "cuda"]
    assert (app["passed"], app["sessions"][0]["got"][0]) == (True, "CUDAExecutionProvider")
    assert [(each["passed"], set(each["nodes"].values())) for each in proofs] == [(True, {"CUDAExecutionProvider"})] * 2
    options = ["--target=host", "--provider=cuda", f"--model={models.matmul()}"]
    verified = cli("verify", output["bundle"], *options, "--json", expect=0)
    assert verified.json["verification"][0]["nodes"] == {"product": "CUDAExecutionProvider"}


def test_bench_and_doctor_see_the_gpu(output, cli, venv):
    python = venv(output["wheel"])
    assert "CUDAExecutionProvider" in output_of(
        python, "-c", "import onnxruntime as o; print(o.get_available_providers())"
    )
    assert cli("doctor", "--python", python, "--provider=cuda", "--json", expect=0).codes() == set()
    _, cuda = cli("bench", models.matmul(), "--python", python, "--provider=cuda", "--json", expect=0).json["results"]
    assert (cuda["status"], cuda["share"], type(cuda["gpu_memory_growth"])) == ("ran", 1, int)
