"""ORT 1.21.0, really compiled. `nox -s slow` runs these."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from support import models
from support.machine import output_of
from support.real_tree import DATA, negate_operator

pytestmark = [pytest.mark.slow, pytest.mark.needs("linux", "g++", "cmake", "patch", "debian")]
EMBED = """import sys, numpy, onnxruntime
assert onnxruntime.__version__ == "1.21.0"
ids = numpy.random.default_rng(0).integers(1000, 30000, (4, 48))
feed = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
numpy.save(sys.argv[2], onnxruntime.InferenceSession(sys.argv[1]).run(None, feed)[0])
"""


def test_the_compiled_wheel_matches_the_official_one_and_the_sdk_links(build, venv):
    minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    negate_operator("ops/libnegate.so")
    settings = [f"--set=models=[{minilm}, {models.negation()}]", "--set=custom_ops=ops/libnegate.so"]
    output = build("cpu-source-debian", *settings)
    assert [(proof["mode"], proof["passed"]) for proof in output["verification"]] == [("native", True)] * 4
    assert output["findings"] == []

    for name, package in (("ours", output["wheel"]), ("official", "onnxruntime==1.21.0")):
        output_of(venv(package, name=name), "-c", EMBED, minilm, f"{name}.npy")
    print("largest difference:", np.abs(np.load("ours.npy") - np.load("official.npy")).max())
    np.testing.assert_allclose(np.load("ours.npy"), np.load("official.npy"), atol=1e-5)

    shutil.unpack_archive(output["sdk"], "sdk")
    output_of(
        "cmake", "-S", DATA / "sdk-user", "-B", "user", f"-DCMAKE_PREFIX_PATH={next(Path('sdk').iterdir()).absolute()}"
    )
    output_of("cmake", "--build", "user")
    assert output_of("user/infer", models.matmul()).split() == ["60.00", "60.10"]


def test_the_cmake_driver_gives_a_proven_wheel_and_sdk(build):
    output = build("cpu-source-debian", "--set", "runtime.source.driver=cmake")
    assert [artifact["kind"] for artifact in output["artifacts"]] == ["wheel", "sdk"]
    assert [proof["passed"] for proof in output["verification"]] == [True, True]


def test_the_accelerated_wheel_passes_the_node_tests_that_the_official_one_does(build, venv):
    packages = {"ours": build("cpu-source-debian")["wheel"], "official": "onnxruntime==1.21.0"}
    ours, official = (
        set(output_of(venv(package, "onnx==1.17.0", name=name), DATA / "node_tests.py").split())
        for name, package in packages.items()
    )
    assert official
    assert official - ours == set()
