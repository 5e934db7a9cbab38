"""Models that are optimized at build time."""

import json
import os
import shutil
import uuid
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from support.machine import output_of
from support.models import FLOAT, save_model, value, with_external_data
from test_contents import recipe

from ortbuild.artifacts.bundle import kind
from ortbuild.artifacts.bundle.prepared import prove_blocked_forms
from ortbuild.files import file_hash
from ortbuild.models import prepared
from ortbuild.models.forms import CHOICE
from ortbuild.models.info import read_model
from ortbuild.models.operators import operators_in
from ortbuild.pipeline.existing import verify_output
from ortbuild.runners.base import NO_WRAPPER

pytestmark = pytest.mark.needs("linux")
# No emulator has AVX-512. So this app can write its block size into MLAS's table, before the alignment and the limit
# of threads, and then does without the blocked kernels.
APP = """import ctypes, json, os, struct, sys, numpy, onnxruntime
model = os.path.join(os.path.dirname(__file__), "cnn.onnx")
session = onnxruntime.InferenceSession(model)
if "unoptimized" in sys.argv:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
if "blocks-of-16" in sys.argv:
    maps = open("/proc/self/maps").readlines()
    last = max(number for number, line in enumerate(maps) if "pybind11_state" in line)
    start, end = int(maps[last].split("-")[0], 16), int(maps[last + 1].split()[0].split("-")[1], 16)
    memory = ctypes.string_at(start, end - start)
    offset = max(memory.find(struct.pack("3i", *row, 16)) for row in [(8, 32), (8, 64), (16, 64)])
    assert offset > 0
    ctypes.c_int.from_address(start + offset).value = 16
    session = onnxruntime.InferenceSession(model, disabled_optimizers={"NchwcTransformer"})
image = numpy.sin(numpy.arange(3 * 64, dtype="float32")).reshape(1, 3, 8, 8)
print(json.dumps(session.run(None, {"x": image})[0].ravel().tolist()))
"""
ANY_CPU = "models: cnn.onnx\ntarget: linux-x86_64"
OWN_ROWS = {"cnn.onnx": True, "cnn.onnx, general form": True, "launcher": True}


def cnn(activation="Relu"):
    """Its 24 channels fill blocks of 8, and not those of 16. As IR version 3 demands, its weights are inputs too."""
    random = np.random.default_rng(0)
    shapes = {"w1": (24, 3, 3, 3), "w2": (24, 24, 3, 3), "gain": (24,), "bias": (24,)}
    weights = {name: (random.random(shape) - 0.4).astype(np.float32) / 4 for name, shape in shapes.items()}
    weights["gain"] += 1
    nodes = [
        helper.make_node("Conv", ["x", "w1"], ["a"]),
        helper.make_node("BatchNormalization", ["a", "gain", "bias", "bias", "gain"], ["b"]),
        helper.make_node(activation, ["b"], ["c"]),
        helper.make_node("Conv", ["c", "w2"], ["d"]),
        helper.make_node("Flatten", ["d"], ["e"]),
        helper.make_node("Softmax", ["e"], ["y"]),
    ]
    inputs = [value(name, FLOAT, shape) for name, shape in {"x": (1, 3, 8, 8), **shapes}.items()]
    return save_model("cnn.onnx", nodes, inputs, [value("y", FLOAT, [1, 384])], weights, ir=3, opset=9)


def prepared_recipe(extra="models: cnn.onnx", **bundle):
    cnn()
    return recipe(APP, extra, **{"prepare_models": "true", "test": "[]", **bundle})


def results(manifest):
    return {proof["model"]: proof["passed"] for proof in manifest["verification"]}


def numbers_of(bundle, *arguments, **variables):
    return json.loads(output_of(bundle / "app", *arguments, env=os.environ | variables))


def copy_without_blas_calls(bundle):
    """NumPy calls OpenBLAS on import. The machine's OPENBLAS_CORETYPE may name a kernel that an emulated CPU lacks."""
    copy = shutil.copytree(bundle, Path(bundle.parent.name).absolute(), symlinks=True)
    (module,) = copy.glob("python/lib/*/site-packages/numpy/__init__.py")
    module.write_text(module.read_text().replace("    _sanity_check()\n", ""))
    shutil.rmtree(module.with_name("__pycache__"))
    return copy


def block_size_of_this_cpu():
    return 16 if "avx512f" in Path("/proc/cpuinfo").read_text() else 8


def prepare_anew(monkeypatch):
    key = uuid.uuid4().hex
    monkeypatch.setattr(prepared, "code_fingerprint", lambda: key)


def test_the_app_gets_prepared_models_in_place_of_the_recipes_and_each_form_is_proven(build):
    with_external_data("big.onnx")
    manifest = build(prepared_recipe("models: [cnn.onnx, big.onnx]"))
    folder = manifest["bundle"] / "application"

    assert results(manifest) == OWN_ROWS | {"big.onnx": True}
    names = ["big.onnx", "big.onnx.weights", "cnn.onnx", "cnn.onnx.weights", "main.py"]
    assert sorted(file.name for file in folder.glob("*.*")) == names
    assert "BatchNormalization" not in {operator.name for operator in operators_in(folder / "cnn.onnx")}
    assert [spec.name for spec in read_model(folder / "cnn.onnx").inputs] == ["x"]
    assert read_model(folder / "cnn.onnx").block_size == block_size_of_this_cpu()
    assert {proof["mode"] for proof in manifest["verification"]} == {"native"}

    # In either form, the choice is folded away, and the convolutions get the CPU's layout.
    for proof in manifest["verification"]:
        if proof["model"].startswith("cnn.onnx"):
            assert CHOICE not in proof["nodes"]
            assert any("ReorderOutput" in name for name in proof["nodes"])

    expected = numbers_of(manifest["bundle"])
    for argument in ("unoptimized", "blocks-of-16"):
        np.testing.assert_allclose(numbers_of(manifest["bundle"], argument), expected, rtol=1e-4, err_msg=argument)


def test_a_blocked_form_that_would_not_load_with_avx512_is_left_out(build):
    file = prepared_recipe()
    cnn(activation="Softsign")  # it has no blocked kernel, so the 24 channels are padded again after it
    manifest = build(file)

    assert results(manifest) == {"cnn.onnx": True, "launcher": True}
    np.testing.assert_allclose(numbers_of(manifest["bundle"], "blocks-of-16"), numbers_of(manifest["bundle"]), 1e-4)


@pytest.mark.parametrize("form", [0, 1], ids=["blocked", "general"])
def test_a_form_with_wrong_numbers_fails_the_proof(cli, monkeypatch, form):
    join = prepared.forms.join

    def join_wrongly(graph, blocked, size):
        join(graph, blocked, size)
        nodes = graph.node[-1].attribute[form].g.node
        next(each for node in nodes for each in node.attribute if each.name == "activation").s = b"Tanh"

    prepare_anew(monkeypatch)
    monkeypatch.setattr(prepared.forms, "join", join_wrongly)
    result = cli("build", prepared_recipe(), "--json", expect=1)

    failed = [finding["message"].partition(" on ")[0] for finding in result.findings()]
    assert failed == [list(OWN_ROWS)[form]]


def test_a_later_proof_passes_a_blocked_form_only_on_a_cpu_that_takes_it(build, cli, monkeypatch):
    file = prepared_recipe()

    def results_later():
        cli("verify", folder)
        return results(json.loads((folder / "manifest.json").read_text()))

    def prove_on_another_cpu(testbed, contents, cases, options, preparer, python):
        other_size = 8 if block_size_of_this_cpu() == 16 else 16
        vars(preparer).update(native_block_size=other_size, emulator=NO_WRAPPER)
        return prove_blocked_forms(testbed, contents, cases, options, preparer, python)

    with monkeypatch.context() as patch:
        for module in (kind, verify_output):
            patch.setattr(module, "prove_blocked_forms", prove_on_another_cpu)
        folder = build(file)["folder"]
        assert results_later() == OWN_ROWS | {"cnn.onnx": None}
    assert results_later() == OWN_ROWS


@pytest.mark.heavy
@pytest.mark.needs("qemu-x86_64")
def test_each_kind_of_cpu_makes_the_same_files_and_gets_the_originals_numbers(build, monkeypatch):
    expected = numbers_of(build(prepared_recipe(prepare_models="false"))["bundle"])
    bundles = [build(prepared_recipe(extra))["bundle"] for extra in ("models: cnn.onnx", ANY_CPU)]
    bundle = bundles[-1]
    assert read_model(bundle / "application/cnn.onnx").block_size == 8
    hashes = {file.name: file_hash(file) for file in bundle.glob("application/cnn.*")}

    copies = [copy_without_blas_calls(each) for each in bundles]
    for cpu in ("Nehalem", "SandyBridge", "Haswell"):  # SSE, AVX and AVX2 have a kernel each
        emulator = Path(cpu).absolute()
        emulator.write_text(f'#!/bin/sh\nexec qemu-x86_64 -cpu {cpu} "$@"\n')
        emulator.chmod(0o755)
        for copy in copies:
            actual = numbers_of(copy, ORTBUILD_EMULATOR=str(emulator))
            np.testing.assert_allclose(actual, expected, rtol=1e-4, err_msg=f"{copy.name} on {cpu}")

    # A build machine with AVX-512.
    measure = prepared.Preparer._measure_block_size
    monkeypatch.setattr(
        prepared.Preparer,
        "_measure_block_size",
        lambda self, wrapper: 16 if wrapper == NO_WRAPPER else measure(self, wrapper),
    )
    prepare_anew(monkeypatch)
    manifest = build(prepared_recipe(ANY_CPU))
    assert {file.name: file_hash(file) for file in bundle.glob("application/cnn.*")} == hashes
    assert results(manifest) == OWN_ROWS
    assert [proof["model"] for proof in manifest["verification"] if proof["mode"] == "emulated"] == ["cnn.onnx"]


@pytest.mark.parametrize(
    ("extra", "bundle", "message"),
    [
        ("models: cnn.onnx\nproviders: [openvino]", {}, "for the cpu provider alone"),
        ("models: cnn.onnx\nverify: {reference: onnxruntime==1.32.0}", {}, "the reference is onnxruntime 1.32.0"),
        ("", {"files": "cnn.onnx"}, "List them in `models`"),
        ("models: cnn.onnx", {"files": "[{from: main.py, to: cnn.onnx.weights}]"}, "need the name cnn.onnx.weights"),
    ],
)
def test_what_cannot_be_prepared_is_refused(cli, extra, bundle, message):
    assert message in " ".join(cli("build", prepared_recipe(extra, **bundle), expect=2).err.split())
