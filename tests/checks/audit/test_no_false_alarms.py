import pytest
from support.wheels import published

PACKAGES = ["onnxruntime==1.23.2", "numpy", "pillow"]


@pytest.mark.parametrize("package", PACKAGES)
@pytest.mark.parametrize(
    ("target", "python"),
    [
        ("linux-x86_64", "3.12"),
        ("linux-aarch64", "3.11"),
        ("rpi5", "3.11"),
        ("jetpack6", "3.10"),
        ("macos-arm64", "3.11"),
    ],
)
def test_official_wheels_are_clean(audit, package, target, python):
    assert audit(published(package, target, python), target).findings() == []


@pytest.mark.parametrize("package", PACKAGES)
def test_on_windows_only_the_cpp_runtime_is_absent(audit, package):
    errors = audit(published(package, "windows-x64"), "windows-x64").findings()
    lacking = {(error["code"], error["message"].partition(". ")[0]) for error in errors}
    assert lacking == (
        {("vc-runtime-missing", "It needs MSVCP140.dll, MSVCP140_1.dll")} if "onnx" in package else set()
    )


def test_openvinos_gpu_plugin_is_only_a_note(audit):
    result = audit(published("onnxruntime-openvino==1.24.1"), "linux-x86_64", "--provider", "openvino")
    assert [(each["severity"], "libOpenCL" in each["message"]) for each in result.json["findings"]] == [("note", True)]
