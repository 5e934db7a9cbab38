"""The proof judges what the target would meet, and names the real cause of a failure."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_graph
from onnx.helper import make_node as node
from support import models
from support.models import FLOAT, save_model, value
from support.natives import library
from support.wheels import ORT, published, unpacked

from ortbuild.inputs.fetcher import Fetcher
from ortbuild.models.info import read_model
from ortbuild.models.operators import observed_operators
from ortbuild.models.optimized import Optimizer
from ortbuild.models.reference import CustomOps, fetch_reference
from ortbuild.recipe import SessionSettings
from ortbuild.store import Store
from ortbuild.targets import host

pytestmark = pytest.mark.needs("linux")
REFUSES_LINKS = "onnxruntime==1.24.1"


def linked_model():
    """A model and its data as links into ../blobs, as in Hugging Face's cache."""
    Path("snapshot").mkdir()
    for file in models.with_external_data("blobs/big.onnx").parent.glob("*.*"):
        blob = file.rename(file.with_suffix(""))
        Path("snapshot", file.name).symlink_to(f"../blobs/{blob.name}")
    return Path("snapshot/big.onnx").absolute()


def normalizer(**attributes):
    nodes = [node("StringNormalizer", ["x"], ["y"], case_change_action="UPPER", **attributes)]
    return save_model("text.onnx", nodes, [value("x", TensorProto.STRING, [3])], [value("y", TensorProto.STRING, None)])


def signed_convolution():
    inputs = [value("x", TensorProto.UINT8, [1, 1, 4, 4])]
    outputs = [value("y", TensorProto.INT32, None)]
    weights = {"w": np.ones((1, 1, 2, 2), np.int8)}
    return save_model("conv.onnx", [node("ConvInteger", ["x", "w"], ["y"])], inputs, outputs, weights)


def operators_seen_by(version, model):
    optimizer = Optimizer(Store(), fetch_reference(Fetcher(Store()), version), host(), SessionSettings(), CustomOps())
    return {operator.name for operator in observed_operators(read_model(model), optimizer)}


@pytest.mark.needs("gcc")
def test_a_library_that_only_this_machine_has_fails_the_proof(verify, monkeypatch):
    site = unpacked(published(ORT), "site")
    only_here = library("here/libonlyhere.so.1", "int only_here;")
    shutil.copy(library("module.so", "extern int only_here; int *use = &only_here;", only_here), site / "onnxruntime")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(only_here.parent))

    result = verify(site, "host", expect=1)
    assert result.codes() == {"library-missing"}
    assert [proof["passed"] for proof in result.json["verification"]] == [False]


def test_linked_external_data_is_judged_as_given(verify):
    model = linked_model()
    (error,) = verify(published(REFUSES_LINKS), "host", "--model", model, expect=1).findings()
    assert "The external data is a link" in error["message"]
    verify(published(ORT), "host", "--model", model, expect=0)
    assert operators_seen_by("1.24.1", model) == {"MatMul"}


@pytest.mark.heavy
def test_a_bundle_gets_real_files_for_links(build):
    Path("main.py").write_text("import onnxruntime")
    output = build(f"runtime: {{pip: {REFUSES_LINKS}}}\nmodels: {linked_model()}\nbundle: {{entry: main.py, test: []}}")
    (data,) = output["bundle"].rglob("weights.bin")
    assert not data.is_symlink()
    assert [proof["passed"] for proof in output["verification"]] == [True, True, True]


def test_the_operators_of_unnamed_nodes_with_an_if():
    def branch(operator):
        return make_graph([node(operator, ["positive"], [operator])], operator, [], [value(operator, FLOAT, [4])])

    nodes = [
        node("Relu", ["x"], ["positive"]),
        node("If", ["condition"], ["y"], then_branch=branch("Sin"), else_branch=branch("Cos")),
    ]
    inputs = [value("x", FLOAT, [4]), value("condition", TensorProto.BOOL, [])]
    model = save_model("if.onnx", nodes, inputs, [value("y", FLOAT, [4])])
    assert operators_seen_by("1.21.0", model) == {"Relu", "If", "Sin", "Cos"}


def test_a_missing_locale_is_named(verify):
    error = verify(published(ORT), "host", "--model", normalizer(locale="xx_YY.UTF-8"), expect=3).err
    assert "needs the locale xx_YY.UTF-8" in error
    assert "Correct the model" not in error
    verify(published(ORT), "host", "--model", normalizer(locale="C.UTF-8"), expect=0)


def test_a_kernel_that_the_official_release_lacks_is_named(cli, verify):
    model = signed_convolution()
    (error,) = verify(published(ORT), "host", "--model", model, expect=1).findings()
    assert "no ConvInteger kernel" in error["message"]
    assert error["fix"].startswith("Use ONNX Runtime 1.24.1 or later")

    build_error = cli("build", "cpu-wheel", f"--set=runtime.pip={ORT}", f"--set=models={model}", expect=2).err
    assert "Use ONNX Runtime 1.24.1 or later" in build_error
    verify(published("onnxruntime==1.24.1"), "host", "--model", model, expect=0)


@pytest.mark.needs("qemu-x86_64", "debian")
def test_numpy_is_named_when_it_needs_a_newer_cpu(verify):
    (error,) = verify(published(ORT), {"base": "linux-x86_64", "cpu": "kvm64"}, expect=1).findings()
    assert "while importing NumPy" in error["message"]
    assert "numpy<2.4" in error["fix"]


@pytest.mark.heavy
@pytest.mark.needs("qemu-aarch64", "debian", "namespaces")
def test_a_target_without_cpu_sysfs_is_proven_without_it(verify):
    (error,) = verify(published(ORT, "rpi4"), {"base": "rpi4", "cpu_sysfs": False}, expect=1).findings()
    assert "cannot read /sys/devices/system/cpu" in error["message"]


@pytest.mark.needs("namespaces")
def test_x86_needs_no_cpu_sysfs(verify):
    (proof,) = verify(published(ORT), {"base": "host", "cpu_sysfs": False}, expect=0).json["verification"]
    assert "with an empty /sys/devices/system/cpu" in proof["machine"]
