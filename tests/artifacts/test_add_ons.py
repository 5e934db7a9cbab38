"""Provider plugins and packages of custom operators, as they are published."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from support import models
from support.machine import SOFTWARE_VULKAN, output_of
from support.wheels import ORT, names_in, text_in

pytestmark = pytest.mark.needs("linux")
WEBGPU = "runtime: {pip: 1.32.0}\nplugins: onnxruntime-ep-webgpu==0.4.0\n"
SOFTWARE_ADAPTER = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"
APP = """import onnxruntime.plugins
print([device.ep_name for device in onnxruntime.plugins.devices()])
onnxruntime.plugins.register(onnxruntime.SessionOptions())
"""


def verdicts(output):
    return [(proof["provider"], proof["mode"], proof["passed"]) for proof in output["verification"]]


@pytest.mark.heavy
@pytest.mark.needs("vulkan")
def test_a_plugin_is_locked_and_runs_the_proof_of_the_wheel_and_of_the_app(build, cli, monkeypatch):
    monkeypatch.setenv(SOFTWARE_ADAPTER, "1")
    monkeypatch.setenv("VK_ICD_FILENAMES", str(SOFTWARE_VULKAN))
    Path("main.py").write_text(APP)
    Path("r.yaml").write_text(WEBGPU + "providers: WebGpuExecutionProvider\nbundle: {entry: main.py, name: app}")
    cli("lock", "r.yaml", expect=0)
    assert "onnxruntime-ep-webgpu" in Path("r.lock").read_text()
    output = build("r.yaml", "--locked")

    assert verdicts(output)[:4] == [("webgpu", "native", True), ("cpu", "native", True)] * 2
    assert "WebGpuExecutionProvider" in output["verification"][0]["nodes"].values()
    assert "Requires-Dist: onnxruntime-ep-webgpu==0.4.0" in text_in(output["wheel"], "METADATA")
    moved = shutil.move(output["bundle"], Path("moved").absolute())
    assert output_of(moved / "app").strip() == "['WebGpuExecutionProvider']"


@pytest.mark.heavy
def test_without_a_device_a_plugin_is_registered_and_not_run(build, cli, venv, monkeypatch):
    monkeypatch.delenv(SOFTWARE_ADAPTER, raising=False)
    monkeypatch.setenv("VK_ICD_FILENAMES", "/none")
    output = build(WEBGPU)
    if output["verification"][0]["passed"]:
        pytest.skip("this machine has a GPU")
    assert verdicts(output) == [("webgpu", "not-run", None), ("cpu", "native", True)]
    assert "is registered, and offers no device" in output["verification"][0]["reason"]
    assert verdicts(cli("verify", output["wheel"], "--target=host", "--json", expect=3).json) == verdicts(output)

    python = venv(output["wheel"])
    diagnosis = cli("doctor", "--python", python, "--json", expect=0).json
    assert diagnosis["environment"]["plugins"] == ["onnxruntime-ep-webgpu 0.4.0"]
    assert [finding["code"] for finding in diagnosis["findings"]] == ["plugin-no-device"]
    cli("doctor", "--python", python, "--provider=webgpu", expect=3)
    (missing,) = cli("doctor", "--python", python, "--provider=openvino", "--json", expect=1).findings()
    assert "install onnxruntime-ep-openvino" in missing["fix"]
    timings = cli("bench", models.matmul(), "--python", python, "--runs=2", "--json", expect=0).json["results"]
    assert [(timing["provider"], timing["status"]) for timing in timings] == [("cpu", "ran"), ("webgpu", "not-run")]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("runtime: {pip: 1.21.0}\nplugins: onnxruntime-ep-webgpu", "they need ONNX Runtime 1.23"),
        (f"runtime: {{pip: {ORT}}}\nplugins: six", "is no provider plugin"),
        (f"runtime: {{pip: {ORT}}}\nproviders: webgpu", "onnxruntime-ep-webgpu"),
        (f"runtime: {{pip: {ORT}}}\ncustom_ops: six", "has no library that exports RegisterCustomOps"),
        (f"runtime: {{pip: {ORT}}}\ncustom_ops: libmine.so", "no file matches"),
    ],
)
def test_a_wrong_add_on_is_refused_at_its_line(cli, keys, message):
    Path("r.yaml").write_text(keys)
    error = cli("build", "r.yaml", expect=2).err
    assert "r.yaml:2" in error
    assert message in error


@pytest.mark.heavy
@pytest.mark.needs("wine")
def test_an_operator_of_onnxruntime_extensions_is_proven_for_linux_and_windows(cli):
    node = helper.make_node("NegPos", ["x"], ["negative", "positive"], domain="ai.onnx.contrib")
    tensors = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 3]) for name in (*node.input, *node.output)]
    graph = helper.make_graph([node], "split", tensors[:1], tensors[1:])
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.contrib", 1)]
    Path("split.onnx").write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
    np.savez("split.npz", x=np.arange(-3, 3, dtype=np.float32).reshape(2, 3))
    Path("r.yaml").write_text(
        f"runtime: {{pip: {ORT}}}\ntarget: [linux-x86_64, windows-x64]\npython: 3.12\n"
        "models: split.onnx\nverify: {inputs: split.npz}\ncustom_ops: onnxruntime-extensions"
    )
    linux, windows = cli("build", "r.yaml", "--json", expect=0).json["builds"]
    assert verdicts(linux) + verdicts(windows) == [("cpu", "native", True), ("cpu", "emulated", True)]
    assert [each["name"] for each in windows["built_from"]["add_ons"]] == ["onnxruntime-extensions"]

    wheel = Path(linux["folder"], linux["artifacts"][0]["path"])
    assert "onnxruntime/custom_ops/licenses/onnxruntime-extensions/LICENSE" in names_in(wheel)
    cli("verify", wheel, "--target=linux-x86_64", "--model=split.onnx", expect=0)
