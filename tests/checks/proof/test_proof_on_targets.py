"""Models whose values depend on the machine: the official wheel for the target decides."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from huggingface_hub import hf_hub_download
from onnx.helper import make_node as node
from support.models import FLOAT, save_model, value
from support.wheels import ORT, published, unpacked

pytestmark = [pytest.mark.heavy, pytest.mark.needs("linux")]
ARM64 = pytest.mark.needs("qemu-aarch64", "debian")
FAULTS_SOURCE = Path(__file__).parents[2] / "data/broken_runtime.py"


def int8_embedder():
    """Return the model, and inputs that are long enough for some value to be rounded the other way."""
    ids = np.random.default_rng(0).integers(1000, 20000, (1, 64))
    np.savez("tokens.npz", input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=np.zeros_like(ids))
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), "tokens.npz"


@ARM64
def test_an_int8_model_passes_on_a_pi_4_unless_the_lock_lacks_the_targets_reference(cli, build):
    model, inputs = int8_embedder()
    recipe = {"runtime": {"pip": ORT}, "target": "rpi4", "models": model, "verify": {"inputs": inputs}}
    Path("r.yaml").write_text(json.dumps(recipe))
    cli("lock", "r.yaml", expect=0)

    output = build("r.yaml", "--locked", "--offline")
    (proof,) = output["verification"]
    assert (proof["passed"], proof["reference"]) == (True, "onnxruntime 1.23.2 on the target")
    assert [finding["code"] for finding in output["findings"]] == ["references-differ"]

    lock = yaml.safe_load(Path("r.lock").read_text())
    del lock["inputs"]["target's reference onnxruntime==1.23.2 (rpi4, Python 3.11)"]
    Path("r.lock").write_text(yaml.safe_dump(lock))
    (error,) = cli("build", "r.yaml", "--locked", "--offline", "--json", expect=1).findings()
    assert "`ortbuild lock`" in error["fix"]


@ARM64
def test_the_targets_reference_does_not_excuse_a_broken_runtime(verify, monkeypatch):
    model, inputs = int8_embedder()
    site = unpacked(published(ORT, "rpi4"), "site")
    with (site / "onnxruntime/__init__.py").open("ab") as package:
        package.write(FAULTS_SOURCE.read_bytes())

    monkeypatch.setenv("BROKEN", "one-percent")
    assert verify(site, "rpi4", "--model", model, "--inputs", inputs, expect=1).codes() == {"output-mismatch"}


def test_an_official_wheel_passes_an_int8_model_though_another_release_differs(verify):
    model, inputs = int8_embedder()
    result = verify(published(ORT), "host", "--model", model, "--inputs", inputs, expect=0)
    assert result.codes("note") == {"references-differ"}


def test_a_piper_voice_passes(verify):
    voice = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    verify(published(ORT), "host", "--model", voice, expect=0)


@pytest.mark.needs("wine")
def test_random_nodes_on_windows_are_compared_with_the_official_wheel_there(build):
    nodes = [node("RandomNormalLike", ["x"], ["noise"]), node("Add", ["x", "noise"], ["y"])]
    model = save_model("noise.onnx", nodes, [value("x", FLOAT, [50])], [value("y", FLOAT, [50])])
    (proof,) = build(f"runtime: {{pip: {ORT}}}\ntarget: windows-x64\nmodels: {model}")["verification"]
    assert (proof["passed"], proof["reference"]) == (True, "onnxruntime 1.23.2 on the target")
