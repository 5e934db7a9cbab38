"""What no machine could build exits 2 before anything is fetched."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import models

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.images.fetch import fetch_image
from ortbuild.recipe.image import Image
from ortbuild.store import Store

PIP = "runtime: {pip: onnxruntime==1.17.3}\n"


def refusal(cli, text):
    Path("r.yaml").write_text(text)
    return cli("build", "r.yaml", "--offline", expect=2).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("providers: [cpu, cudaa]", "Did you mean `cuda`?"),
        ("providers: cuda", "Use `pip: onnxruntime-gpu`"),
        ("providers: coreml\ntarget: rpi4", "coreml does not exist on rpi4"),
        ("outputs: sdk", "Use `runtime.source`"),
        ("exclude_modules: onnxruntime.capi", "the runtime itself"),
        ("custom_ops: r.yaml", "is not a"),
        ("image: Not An Image", "one of arm-cross, cuda, jetson, manylinux, openvino"),
        ("image: {name: debian:12, base: other}", "debian:12 is a finished one"),
        ("debug_symbols: true", "no symbols to keep"),
        ("target: rpi-zero", "no NEON"),
        ("target: rpi1", "no NEON"),
        ("target: {base: rpi-armv7, cpu: arm1176}", "no NEON"),
        ("target: {base: rpi-armv7, arch: armv6l}", "no NEON"),
        ("bundle: {entry: a:b, python: system}\ntarget: windows-x64", "Windows has no Python"),
        ("bundle: {entry: a:b, python: bundled}\ntarget: rpi-armv7", "Use `python: system`"),
        ("bundle: {entry: a:b, name: python}", "the bundle itself uses"),
    ],
)
def test_an_impossible_recipe(cli, own_cache, text, message):
    error = refusal(cli, PIP + text)
    assert "r.yaml:2: " in error
    assert message in error


@pytest.mark.parametrize(
    ("source", "rest", "message"),
    [
        ("minimal: true", "", "no Python bindings"),
        ("minimal: true", "outputs: sdk\nproviders: dnnl", "for the cpu provider alone"),
        ("operators: models", "", "needs models"),
        ("reduce_types: true", "", "Add `operators: models`"),
        ("optimize: size, config: Debug", "", "a Debug build is not optimized"),
        ("operators: r.yaml", "", "r.yaml:1: not a line of an operator config"),
        ("", "image: manylinux\ntarget: windows-x64", "a Linux container cannot compile for windows-x64"),
    ],
)
def test_an_impossible_source_build(cli, own_cache, source, rest, message):
    assert message in refusal(cli, f"runtime: {{source: {{version: 1.21.0, {source}}}}}\n{rest}")


def test_a_model_that_is_too_new_names_the_lowest_version_that_loads_it(cli, own_cache):
    models.matmul(ir=10)
    error = refusal(cli, PIP + "models: matmul.onnx")
    assert "r.yaml:2: matmul.onnx has IR version 10" in error
    assert "Use ONNX Runtime 1.18 or later" in error


@pytest.mark.parametrize("kept", [0, 2, 2000, -3])
def test_a_truncated_model(cli, own_cache, kept):
    model = models.matmul()
    model.write_bytes(model.read_bytes()[:kept])
    assert "truncated" in refusal(cli, PIP + "models: matmul.onnx")


def test_a_model_without_its_data(cli, own_cache):
    models.with_external_data()
    Path("weights.bin").unlink()
    assert "weights.bin is missing" in refusal(cli, PIP + "models: big.onnx")


def test_files_that_clash_in_a_bundle(cli, own_cache):
    for name in ("a/labels.txt", "b/Labels.txt"):
        Path(name).parent.mkdir()
        Path(name).write_text(name)
    text = PIP + "bundle: {entry: 'a:b', files: [a/labels.txt, b/Labels.txt]}\ntarget: windows-x64"
    assert "clash at `Labels.txt`" in refusal(cli, text)


def test_a_short_image_name_without_cibuildwheel_says_how_to_go_on(monkeypatch):
    monkeypatch.setitem(sys.modules, "cibuildwheel", None)  # as on Python 3.10
    with pytest.raises(MissingPrerequisiteError, match=r"(?s)needs Python 3.11.*pypa/manylinux_2_28_x86_64"):
        fetch_image(Fetcher(Store()), SimpleNamespace(arch="x86_64"), Image(name="manylinux_2_28"))
