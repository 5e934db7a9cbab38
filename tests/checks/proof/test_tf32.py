"""A correct CUDA build passes on a card with TF32. The card is simulated: see data/simulated_gpu.py."""

import shutil
from pathlib import Path

import pytest
from support.natives import library
from support.wheels import ORT, published, unpacked

pytestmark = pytest.mark.needs("linux", "gcc")
DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    site = unpacked(published(ORT), folder / "site")
    with (site / "onnxruntime/__init__.py").open("ab") as package:
        package.write((DATA / "simulated_gpu.py").read_bytes())
    library(site / "onnxruntime/capi/libonnxruntime_providers_cuda.so")
    library(folder / "driver/libcuda.so.1", (DATA / "driver.c").read_text())
    return site


@pytest.fixture
def gpu_build(simulated, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(simulated.with_name("driver")))
    return simulated


def test_the_proof_is_exact_and_says_what_tf32_changes(verify, gpu_build):
    result = verify(gpu_build, "host", "--provider=cuda", expect=0)
    (proof,) = result.json["verification"]
    assert proof["passed"]
    assert proof["max_difference"] < 1e-5
    (warning,) = result.findings("warning")
    assert warning["code"] == "tf32"
    assert "beyond the tolerances" in warning["message"]
    assert "`use_tf32`" in warning["fix"]


def test_an_app_that_turns_tf32_off_hears_nothing_of_it(verify, gpu_build):
    result = verify(gpu_build, "host", "--provider=cuda", "--provider-option=cuda.use_tf32=0", expect=0)
    assert result.json["findings"] == []


@pytest.mark.parametrize("fault", ["wrong", "wrong-tf32"])
def test_tf32_excuses_no_wrong_numbers(verify, gpu_build, monkeypatch, fault):
    monkeypatch.setenv("SIMULATED_GPU", fault)
    result = verify(gpu_build, "host", "--provider=cuda", expect=1)
    assert result.codes() == {"output-mismatch"}
    assert [proof["passed"] for proof in result.json["verification"]] == [False]


def test_a_release_without_the_option_is_proven_through_the_variable(verify, gpu_build, monkeypatch):
    monkeypatch.setenv("SIMULATED_GPU", "old")
    monkeypatch.setattr("ortbuild.checks.proof.model_runs._FIRST_WITH_TF32_OPTION", (2,))
    assert verify(gpu_build, "host", "--provider=cuda", expect=0).codes("warning") == {"tf32"}


def test_compare_runs_on_the_provider_that_both_builds_have(cli, gpu_build, monkeypatch):
    wrong = shutil.copytree(gpu_build, "wrong")
    with Path(wrong, "onnxruntime/__init__.py").open("a") as package:
        package.write("_FAULT = 'wrong'")

    def statuses(*options, expect):
        models = cli("compare", gpu_build, wrong, "--json", *options, expect=expect).json["models"]
        return [(model["provider"], model["status"]) for model in models]

    assert statuses("--runs=0", expect=1) == [("cpu", "same"), ("cuda", "moved")]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert statuses("--provider=cuda", expect=3) == [("cuda", "not-run")]
