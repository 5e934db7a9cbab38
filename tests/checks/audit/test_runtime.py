"""ONNX Runtime itself: its parts, its flavours, NumPy and the models."""

import shutil
from pathlib import Path

import pytest
from support import models
from support.wheels import ORT, published, unpacked

OLD = "onnxruntime==1.16.3"
TRIXIE = {"base": "linux-x86_64", "glibc": "2.41"}


@pytest.mark.parametrize("target", ["linux-x86_64", "windows-x64"])
def test_a_missing_provider_bridge_is_restored_from_the_wheel(audit, repair, target):
    site = unpacked(published(ORT, target), "site")
    (bridge,) = site.glob("onnxruntime/capi/*providers_shared*")
    content = bridge.read_bytes()
    bridge.unlink()
    assert "provider-library-missing" in audit(site, target).codes()
    assert (
        repair(site, target, "--lib-path", published(ORT, target)) / bridge.relative_to(site)
    ).read_bytes() == content


def test_a_provider_that_the_wheel_lacks(audit):
    assert audit(published(ORT), "linux-x86_64", "--provider", "cuda").codes() == {"provider-missing"}
    assert audit(published(ORT, "macos-arm64"), "macos-arm64", "--provider", "coreml").codes() == set()


def test_a_plugin_that_openvino_opens_at_run_time(audit):
    site = unpacked(published("onnxruntime-openvino==1.24.1"), "site")
    (site / "onnxruntime/capi/libopenvino_intel_cpu_plugin.so").unlink()
    assert "cpu_plugin" in audit(site, "linux-x86_64", "--provider", "openvino").findings()[0]["message"]
    unpacked(published(ORT), site)
    (error,) = audit(site).findings()
    assert error["code"] == "two-flavours"
    assert "onnxruntime-1.23.2.dist-info, onnxruntime_openvino-1.24.1.dist-info" in error["message"]


def test_numpy_2_beside_a_runtime_for_numpy_1(audit):
    assert "numpy-abi" in audit(published(OLD)).codes("warning")
    site = unpacked(published(OLD), "site")
    unpacked(published("numpy"), site)
    assert audit(site).codes() == {"numpy-abi"}


@pytest.mark.needs("linux", "namespaces", "debian")
def test_an_executable_stack_fails_in_trixie_until_it_is_repaired(audit, repair, verify):
    assert audit(published(OLD)).codes() == set()
    assert audit(published(OLD), TRIXIE).codes() == {"executable-stack"}
    (error,) = verify(published(OLD), TRIXIE, expect=1).findings()
    assert "cannot enable executable stack" in error["message"]
    (proof,) = verify(repair(published(OLD), TRIXIE), TRIXIE, expect=0).json["verification"]
    assert "trixie" in proof["machine"]


def test_models_that_are_too_new_or_lack_their_data(audit):
    new, big = models.matmul("new.onnx", ir=10), models.with_external_data()
    Path("weights.bin").write_bytes(b"cut")
    errors = audit(published(OLD), "linux-x86_64", "--model", new, "--model", big).findings()
    assert [error["code"] for error in errors] == ["model-too-new", "model-data"]
    assert "1.18 or later" in errors[0]["fix"]


def test_an_apps_own_models_are_judged_too(audit):
    unpacked(published(OLD), "app/packages")
    shutil.copy(models.matmul(opset=21), "app")
    Path("app/cut.onnx").write_bytes(Path("matmul.onnx").read_bytes()[:100])
    assert audit("app").codes() == {"model-too-new", "model-damaged"}
