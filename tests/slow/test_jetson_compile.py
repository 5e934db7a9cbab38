"""ORT 1.21.0's CUDA provider, really cross-compiled for JetPack 6."""

from pathlib import Path

import pytest
from support.machine import output_of
from support.wheels import names_in, text_in, unpacked

from ortbuild.binary.archives.wheel import WheelTree

pytestmark = [pytest.mark.slow, pytest.mark.needs("linux", "aarch64-linux-gnu-g++", "qemu-aarch64", "patch", "debian")]


def test_the_wheel_fits_jetpack_6_and_no_older_board(build, cli):
    output = build("jetson-cuda-debian")
    wheel = output["wheel"]
    cuda, cpu = output["verification"]
    assert output["findings"] == []
    assert (cpu["passed"], cpu["mode"], cpu["python"]) == (True, "emulated", "3.10")
    assert (cuda["passed"], "loads as far as the driver" in cuda["reason"]) == (None, True)
    assert [name for name in names_in(wheel) if "/libcu" in name] == []
    assert "nvidia-" not in text_in(wheel, "METADATA")

    def errors_for(target):
        Path("target.yaml").write_text(target)
        findings = cli("audit", wheel, "--target=target.yaml", "--provider=cuda", "--json", expect=1).findings()
        return "\n".join(finding["message"] for finding in findings)

    assert "built for aarch64 Linux" in errors_for("base: linux-x86_64")
    assert "sm_72 of target, only sm_87" in errors_for("{base: jetpack6, cuda_architectures: 72}")
    assert "That is CUDA 12" in errors_for("{base: jetpack6, cuda: 11.4}")

    tree = WheelTree(unpacked(wheel, "broken"))
    Path("names").write_text("cublasCreate_v2 cublasCreate_v9\n")
    provider = tree.root / "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    output_of("patchelf", "--rename-dynamic-symbols", "names", provider)
    result = cli("verify", tree.pack(Path()), "--target=jetpack6", "--provider=cuda", "--json", expect=1)
    assert "cublasCreate_v9" in result.findings()[0]["message"]
