"""Binaries that do not suit the target's CPU, C library, kernel or Python."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.machine import output_of
from support.natives import MINGW, library
from support.wheels import make_wheel, published, unpacked

pytestmark = pytest.mark.needs("linux", "gcc")
ARM64, ARM32 = "aarch64-linux-gnu-gcc", "arm-linux-gnueabihf-gcc"
ANSWER = "int answer(void) { return 42; }"
NEW_SYMBOLS = """#include <condition_variable>
#include <dlfcn.h>
void use(std::condition_variable& c, std::unique_lock<std::mutex>& l) { c.wait(l); dlopen("", 0); }"""


@pytest.mark.needs("aarch64-linux-gnu-g++")
def test_a_new_compilers_library_for_jetpack_5(audit, repair):
    library("app/libnew.so", NEW_SYMBOLS, compiler="aarch64-linux-gnu-g++", language="c++")
    errors = {error["code"]: error for error in audit("app", "jetpack5").findings()}
    assert {error["path"] for error in errors.values()} == {"libnew.so"}
    assert "needs GLIBC_2.34, and jetpack5 has 2.31. Symbols: dlopen@GLIBC_2.34" in errors["glibc-too-new"]["message"]
    assert "condition_variable4wait" in errors["libstdcxx-too-new"]["message"]
    assert audit("app", "jetpack6").codes() == set()
    assert repair("app", "jetpack5", expect=1).codes() == errors.keys()
    assert not Path("out").exists()


@pytest.mark.needs("g++")
def test_a_tag_that_promises_an_older_glibc_is_corrected(audit, repair):
    wheel = make_wheel({"demo/a.so": library("a.so", NEW_SYMBOLS, compiler="g++", language="c++")})
    assert audit(wheel, "host").codes() == {"wheel-tag"}
    assert "manylinux_2_35" in repair(wheel, "host").name


@pytest.mark.needs(ARM64)
@pytest.mark.parametrize(("target", "codes"), [("linux-x86_64", {"wrong-architecture"}), ("rpi4", {"wheel-platform"})])
def test_an_arm_module_in_an_x86_wheel(audit, target, codes):
    assert audit(make_wheel({"demo/a.so": library("a.so", compiler=ARM64)}), target).codes() == codes | {"wheel-tag"}


@pytest.mark.needs(ARM64)
def test_an_arm_module_with_an_x86_name(audit):
    library("app/a.cpython-311-x86_64-linux-gnu.so", compiler=ARM64)
    assert audit("app", "rpi4").codes() == {"python-abi"}


@pytest.mark.needs(MINGW)
def test_a_dll_for_linux(audit):
    library("app/a.dll", compiler=MINGW)
    assert "x86_64 Windows" in audit("app").findings()[0]["message"]


def test_a_module_for_another_python(audit):
    module = {"demo/a.cpython-312-x86_64-linux-gnu.so": library("a.so")}
    assert audit(make_wheel(module)).codes() == {"python-abi"}
    fitting = make_wheel(module, "cp312-cp312-manylinux_2_28_x86_64")
    assert audit(fitting).codes() == set()
    assert audit(fitting, {"base": "linux-x86_64", "python": "3.10"}).codes() == {"python-abi"}
    assert audit(fitting, "linux-x86_64", "--python", "3.11").codes() == {"python-abi"}


@pytest.mark.needs(ARM64)
@pytest.mark.parametrize(
    ("page", "target", "codes"), [(4, "rpi5", {"page-alignment"}), (4, "rpi4", set()), (64, "rpi5", set())]
)
def test_page_size(audit, page, target, codes):
    library("app/a.so", ANSWER, f"-Wl,-z,max-page-size={page * 1024}", compiler=ARM64)
    assert audit("app", target).codes() == codes


@pytest.mark.needs(ARM32)
@pytest.mark.parametrize(
    ("flags", "codes"),
    [
        (["-mcpu=cortex-a7", "-mfpu=neon-vfpv4"], set()),
        (["-march=armv8-a+simd"], {"arm-cpu"}),
        (["-mfloat-abi=soft", "-nostdlib"], {"arm-float-abi"}),
    ],
)
def test_arm_attributes(audit, flags, codes):
    library("app/a.so", ANSWER, *flags, compiler=ARM32)
    assert audit("app", "rpi-armv7").codes() == codes


def test_the_wrong_libc(audit):
    musl = {"base": "linux-x86_64", "libc": "musl"}
    assert "wrong-libc" in audit(published("pillow"), musl).codes()
    Path("musl.yaml").write_text("base: linux-x86_64\nlibc: musl")
    wheel = published("numpy", str(Path("musl.yaml").absolute()))
    assert {"wrong-libc", "wheel-platform"} <= audit(wheel).codes()


def test_a_library_that_strip_has_broken_and_that_ours_does_not(audit, repair):
    site = unpacked(published("numpy==2.4.6"), "site")
    importing = [sys.executable, "-S", "-c", "import numpy"]
    output_of(*importing, cwd=repair(site, "linux-x86_64", "--strip"))
    output_of("strip", *site.glob("numpy.libs/*"))
    assert subprocess.run(importing, cwd=site, capture_output=True).returncode
    assert audit(site).codes() == {"damaged-binary"}


@pytest.mark.parametrize("kept", [0, 30, 5000])
def test_a_truncated_library(audit, kept):
    path = library("app/liba.so.1")
    path.write_bytes(path.read_bytes()[:kept])
    assert audit("app").codes() == {"damaged-binary"}


def test_a_file_that_differs_from_record(audit, repair):
    wheel = make_wheel({"demo/a.py": b"honest"})
    folder = unpacked(wheel, "x")
    (folder / "demo/a.py").write_text("edited")
    (folder / "demo/extra.py").touch()
    wheel.unlink()
    output_of(sys.executable, "-m", "zipfile", "-c", wheel, *folder.iterdir())
    assert [(e["code"], e["path"]) for e in audit(wheel).findings()] == [
        ("record-mismatch", f"demo/{n}.py") for n in ("a", "extra")
    ]
    assert "differs from its hash" in repair(wheel, expect=2).err


def test_macos_rpaths_and_versions(audit):
    site = unpacked(published("pillow", "macos-arm64"), "site")
    assert audit(site, "macos-arm64").codes() == set()
    assert audit(site, {"base": "macos-arm64", "macos": "10.15"}).codes() == {"macos-too-new"}
    next(site.glob("PIL/.dylibs/libjpeg*")).unlink()
    next(site.glob("PIL/.dylibs/libwebp.*")).rename(site / next(site.glob("PIL/.dylibs/libwebp.*")).name)
    assert audit(site, "macos-arm64").codes() == {"library-missing", "library-unreachable"}
