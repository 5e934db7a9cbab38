import shutil
from pathlib import Path

import pytest
from support.machine import output_of
from support.natives import MINGW, caller, library, program, versioned_dll
from support.wheels import ORT, make_wheel, names_in, published, text_in, unpacked

from ortbuild.binary.contents import Contents
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.conda import compiler_runtime
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.runners import choose_runner
from ortbuild.store import Store
from ortbuild.targets import board, load_target

pytestmark = pytest.mark.needs("linux")
WINDOWS = "windows-x64"


@pytest.mark.heavy
@pytest.mark.needs("wine")
def test_the_official_wheel_fails_under_wine_until_it_is_repaired(repair, verify):
    (error,) = verify(published(ORT, WINDOWS), WINDOWS, expect=1).findings()
    assert "MSVCP140.dll" in error["message"]
    repaired = repair(published(ORT, WINDOWS), WINDOWS)
    (proof,) = verify(repaired, WINDOWS, expect=0).json["verification"]
    assert (proof["mode"], proof["passed"]) == ("emulated", True)


def test_microsofts_signed_files_stay_as_they_are(repair):
    official = unpacked(published(ORT, WINDOWS), "official")
    vc_runtime = compiler_runtime(Fetcher(Store()), load_target(WINDOWS))
    originals = {file.name: file for file in (*vc_runtime.iterdir(), *official.glob("onnxruntime/capi/*"))}

    binaries = Contents(unpacked(repair(published(ORT, WINDOWS), WINDOWS), "new"), "new", load_target(WINDOWS)).binaries
    assert {"onnxruntime_pybind11_state.pyd", "msvcp140_1.dll"} <= {file.name for file in binaries}
    for file, binary in binaries.items():
        assert binary.is_signed
        assert file.read_bytes() == originals[file.name].read_bytes()


@pytest.mark.needs(MINGW, "openssl", "osslsigncode")
def test_a_signed_dll_between_unsigned_ones_keeps_a_valid_signature(repair):
    leaf = library("libs/leaf.dll", compiler=MINGW)
    source = "int answer(void); int call(void) { return answer(); }"
    unsigned = library("vendor.dll", source, leaf, compiler=MINGW)
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem"]
    output_of("openssl", "req", "-x509", *key, "-subj", "/CN=vendor", "-out", "cert.pem")
    output_of(
        "osslsigncode", "sign", "-certs", "cert.pem", "-key", "key.pem", "-in", unsigned, "-out", "libs/vendor.dll"
    )
    own = library("libs/own.dll", "int call(void); int answer(void) { return call(); }", unsigned, compiler=MINGW)
    files = {"demo/__init__.py": b"", "demo/a.pyd": caller("a.pyd", own, compiler=MINGW)}

    repaired = unpacked(repair(make_wheel(files, "cp311-cp311-win_amd64"), WINDOWS, "--lib-path=libs"), "new")
    assert list(repaired.glob("demo.libs/own-*.dll"))
    output_of("osslsigncode", "verify", "-CAfile", "cert.pem", "-in", *repaired.rglob("vendor.dll"))


@pytest.fixture
def app(repair):
    """A folder with the official package and the Visual C++ runtime that `repair` adds."""
    return repair(unpacked(published(ORT, WINDOWS), "site"), WINDOWS).rename("app")


def test_an_incomplete_vc_runtime_names_the_dll_and_its_importer(audit, app):
    (app / "onnxruntime/capi/msvcp140_1.dll").unlink()
    errors = audit(app, WINDOWS).findings()
    assert {(error["code"], error["message"].partition(". ")[0]) for error in errors} == {
        ("vc-runtime-missing", "It needs MSVCP140_1.dll")
    }
    assert [error["path"] for error in errors] == ["onnxruntime/capi/onnxruntime.dll"]
    assert "2 files need that, such as onnxruntime_pybind11_state.pyd" in errors[0]["message"]


@pytest.mark.needs(MINGW)
def test_an_old_vc_runtime_in_another_package_or_in_place(audit, repair, app):
    old = versioned_dll(app / "other/msvcp140.dll", (14, 29))
    (error,) = audit(app, WINDOWS).findings()
    assert (error["code"], error["path"]) == ("dll-shadowed", "other/msvcp140.dll")
    assert "onnxruntime/capi/msvcp140.dll" in error["message"]
    shutil.copy(old, app / "onnxruntime/capi")
    assert audit(app, WINDOWS).codes() == {"vc-runtime-old"}
    assert audit(repair(app, WINDOWS), WINDOWS).json["findings"] == []


@pytest.mark.heavy
@pytest.mark.needs(MINGW, "wine")
def test_system32s_onnxruntime_wins_over_one_that_is_not_beside_the_program(audit, repair):
    program("app/app.exe", library("app/lib/onnxruntime.dll", compiler=MINGW), compiler=MINGW)
    error = next(error for error in audit("app", WINDOWS).findings() if error["code"] == "dll-shadowed")
    assert "System32\\onnxruntime.dll, and not lib/onnxruntime.dll" in error["message"]
    runner = choose_runner(Fetcher(Store()), load_target(WINDOWS), None)
    assert runner.run(repair("app", WINDOWS), [], program="app.exe", timeout=300).returncode == 42


@pytest.fixture
def exit_code_under_wine(monkeypatch):
    def run(statement, cpu_flags):
        Path("cpuinfo").write_text(f"flags : {cpu_flags}\n")
        monkeypatch.setattr(board, "CPUINFO", Path("cpuinfo"))
        dll = library("app/answer.dll", f"int answer(void) {{ {statement}; }}", compiler=MINGW)
        exe = program("app/app.exe", dll, compiler=MINGW)
        runner = choose_runner(Fetcher(Store()), load_target(WINDOWS), None)
        return runner.run(exe.parent, [], program=exe.name, timeout=300).returncode

    return run


@pytest.mark.heavy
@pytest.mark.needs(MINGW, "wine")
@pytest.mark.parametrize(
    ("statement", "cpu_flags", "exit_code"),
    [
        ("__builtin_trap()", "avx2", 0xC000001D),
        ("return *(volatile int *)0", "avx2 amx_tile", 0xC0000005),
        ("return 0x1D", "avx2 amx_tile", 0x1D),
    ],
)
def test_a_crash_under_wine_has_the_exit_code_of_windows(exit_code_under_wine, statement, cpu_flags, exit_code):
    assert exit_code_under_wine(statement, cpu_flags) == exit_code


@pytest.mark.heavy
@pytest.mark.needs(MINGW, "wine")
def test_an_illegal_instruction_under_wine_proves_nothing_on_a_cpu_with_amx(exit_code_under_wine):
    with pytest.raises(MissingPrerequisiteError, match="AMX"):
        exit_code_under_wine("__builtin_trap()", "avx2 amx_tile")


@pytest.mark.needs(MINGW)
def test_a_provider_does_not_look_beside_the_program(audit, repair, app):
    program(app / "start.exe", library(app / "start.dll", compiler=MINGW), compiler=MINGW)
    caller(
        app / "onnxruntime/capi/onnxruntime_providers_dnnl.dll",
        library(app / "dnnl.dll", compiler=MINGW),
        compiler=MINGW,
    )
    errors = audit(app, WINDOWS, "--provider=dnnl").findings()
    (error,) = (each for each in errors if each["code"] == "library-unreachable")
    assert error["message"].startswith("It needs dnnl.dll")
    assert (repair(app, WINDOWS, "--provider=dnnl") / "onnxruntime/capi/dnnl.dll").exists()


@pytest.mark.needs(MINGW)
def test_a_provider_does_not_look_in_delvewheels_folder(repair):
    site = unpacked(published(ORT, WINDOWS), "site")
    files = {name: site / name for name in names_in(published(ORT, WINDOWS)) if name.startswith("onnxruntime/")}
    leaf = library("libs/leaf.dll", compiler=MINGW)
    files["onnxruntime/capi/onnxruntime_providers_dnnl.dll"] = caller("provider.dll", leaf, compiler=MINGW)
    wheel = make_wheel(files, "cp311-cp311-win_amd64", "onnxruntime")
    repaired = repair(wheel, WINDOWS, "--provider=dnnl", "--lib-path=libs")
    assert [name for name in names_in(repaired) if name.startswith("onnxruntime/capi/leaf-")]


@pytest.mark.needs(MINGW)
def test_delay_imports_and_letter_case(audit):
    site = unpacked(published("onnxruntime==1.32.0", WINDOWS), "site")
    runtime = site / "onnxruntime/capi/onnxruntime.dll"
    runtime.write_bytes(runtime.read_bytes().replace(b"SHELL32.dll", b"SHELL99.dll"))
    (warning,) = audit(site, WINDOWS).findings("warning")
    assert warning["message"].startswith("It needs SHELL99.dll.")
    library(runtime.with_name("shell99.DLL"), compiler=MINGW)
    assert audit(site, WINDOWS).codes("warning") == {"symbol-missing"}


@pytest.mark.needs(MINGW)
def test_delvewheel_takes_dlls_from_the_library_path_alone(repair, monkeypatch):
    leaf = library("libs/leaf.dll", compiler=MINGW)
    wheel = make_wheel(
        {"demo/__init__.py": b"", "demo/a.pyd": caller("a.pyd", leaf, compiler=MINGW)}, "cp311-cp311-win_amd64"
    )
    monkeypatch.setenv("PATH", str(leaf.parent))
    assert repair(wheel, WINDOWS, expect=1).codes() == {"library-missing"}
    repaired = repair(wheel, WINDOWS, "--lib-path", "libs")
    assert [name for name in names_in(repaired) if "demo.libs/leaf-" in name]
    assert "scratch" not in text_in(repaired, "DELVEWHEEL")
