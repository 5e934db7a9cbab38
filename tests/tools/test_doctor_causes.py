"""Broken environments in which the first error message points away from the real cause."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest
from support.machine import output_of
from support.natives import library
from support.wheels import ORT, published, unpacked

from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import Binary
from ortbuild.targets import host
from ortbuild.targets.host import loader_libraries
from ortbuild.tools.doctor.environment import Environment, NvidiaDriver
from ortbuild.tools.doctor.hardware import nvidia_findings
from ortbuild.tools.doctor.libraries import library_findings
from ortbuild.tools.doctor.logged import log_findings

pytestmark = [
    pytest.mark.needs("linux", "gcc"),
    pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="needs Python 3.11"),
]
NUMPY = "numpy==2.4.6"


@pytest.fixture
def python(venv):
    return venv()


@pytest.fixture
def site(python):
    return next(python.parents[1].glob("lib/*/site-packages"))


@pytest.fixture
def errors(cli, python):
    def run(interpreter=python):
        return cli("doctor", "--python", interpreter, "--json", expect=1).findings()

    return run


def install(site, *wheels):
    for wheel in wheels:
        unpacked(wheel, site)


def test_packages_for_another_python(errors, site, monkeypatch):
    install(site, published(ORT, python="3.12"), published(NUMPY, python="3.12"))
    runtime, numpy, run = errors()
    assert runtime["message"] == "It is built for Python 3.12, not for 3.11."
    assert runtime["fix"].endswith("-m pip install --force-reinstall onnxruntime")
    assert (numpy["code"], numpy["fix"].endswith("--force-reinstall numpy")) == ("python-abi", True)
    assert run["fix"] == "Fix the python-abi finding first."

    monkeypatch.setenv("PYTHONPATH", str(site.rename("borrowed").absolute()))
    assert "off PYTHONPATH" in errors()[0]["fix"]


def test_an_environment_whose_python_was_upgraded(errors, site):
    install(site.parent.with_name("python3.10") / site.name, published(ORT))
    (error,) = errors()
    assert "It is Python 3.11" in error["message"]
    assert error["message"].endswith("is for Python 3.10.")


def test_a_windows_wheel_on_linux(errors, site):
    install(site, published(ORT, "windows-x64"), published(NUMPY))
    cause, run = errors()
    assert cause["message"].startswith("It is built for x86_64 Windows")
    assert (cause["code"], run["fix"]) == ("wrong-architecture", "Fix the wrong-architecture finding first.")


def test_an_old_libstdcxx_hides_a_good_one(errors, site, monkeypatch):
    install(site, published(ORT), published(NUMPY))
    Path("versions").write_text("GLIBCXX_3.4 { answer; };")
    old = library("old/libstdc++.so.6", "int answer(void) { return 42; }", "-Wl,--version-script=versions")

    monkeypatch.setenv("LD_LIBRARY_PATH", str(old.parent))
    cause, run = errors()
    assert (cause["code"], cause["path"]) == ("library-shadowed", str(old))
    assert f"it hides {loader_libraries()['libstdc++.so.6']}" in cause["message"]
    assert cause["fix"] == f"Remove it, or take {old.parent} off LD_LIBRARY_PATH."
    assert run["fix"] == "Fix the library-shadowed finding first."

    monkeypatch.delenv("LD_LIBRARY_PATH")
    monkeypatch.setenv("LD_PRELOAD", str(old))
    assert errors()[0]["fix"] == "Take it off LD_PRELOAD."


def test_a_good_copy_of_libstdcxx_is_no_error(cli, python, site, monkeypatch):
    install(site, published(ORT), published(NUMPY))
    shutil.copy(loader_libraries()["libstdc++.so.6"], ".")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    assert cli("doctor", "--python", python, "--json", expect=0).codes("warning") == {"library-shadowed"}


def environment(driver_cuda=None):
    return Environment("3.11.0", sys.executable, [], {}, [], NvidiaDriver(driver_cuda, status=0, gpus=[80]))


@pytest.mark.parametrize("before", ["", "/opt/old lib"])
def test_the_advice_for_ld_library_path_survives_the_shell(before):
    cudnn = library("""it's "$HOME" `id`/libcudnn.so.9""")
    provider = Binary(Path("provider.so").absolute(), "elf", needed=("libcudnn.so.9",))
    (finding,) = library_findings(provider, environment(), [cudnn])

    script = f'{finding.fix}; printf %s "$LD_LIBRARY_PATH"'
    entries = output_of("/bin/sh", "-c", script, env={"LD_LIBRARY_PATH": before}).split(":")
    assert entries == [str(cudnn.parent), *filter(None, [before])]


def test_the_advice_for_a_cuda_whose_lowest_driver_is_not_known(monkeypatch):
    monkeypatch.setattr("ortbuild.tools.doctor.hardware.lowest_driver", lambda cuda: None)
    runtime = library("libcudart.so.13")
    provider = read_binary(library("provider.so", "", "-Wl,--no-as-needed", runtime), host())
    fixes = [finding.fix for finding in nvidia_findings(provider, environment("12.4"))]
    assert "Install a driver for CUDA 13, or a build for CUDA 12." in fixes


def test_an_error_that_is_only_logged_is_named(cli, python, site, monkeypatch):
    """Pinning a thread fails, as it does for a core outside a container's cpuset."""
    install(site, published(ORT), published(NUMPY))
    refusal = library("librefusal.so", "int pthread_setaffinity_np() { return 22; }")
    monkeypatch.setenv("LD_PRELOAD", str(refusal))
    if psutil.cpu_count(logical=False) < 2:
        pytest.skip("on one core, no thread is pinned")

    result = cli("doctor", "--python", python, "--json", expect=0)
    (warning,) = [finding for finding in result.findings("warning") if finding["code"] == "logged-error"]
    assert "pthread_setaffinity_np failed" in warning["message"]
    assert "intra_op_num_threads" in warning["fix"]


def test_an_unknown_error_in_the_log_is_quoted_and_an_unknown_warning_is_not():
    log = "2025 [W:onnxruntime:, a.cc:1 F] Harmless\n" + "2025 [E:onnxruntime:Default, b.cc:2 G] Never seen\n" * 2
    (finding,) = log_findings(log, "python")
    assert finding.message.splitlines()[1:] == ["Never seen"]
