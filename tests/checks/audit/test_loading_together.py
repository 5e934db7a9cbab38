"""Faults that show only in a whole process. Each verdict of the audit is held against glibc's own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.machine import output_of, tool
from support.natives import caller, library, program

pytestmark = pytest.mark.needs("linux", "gcc")
BESIDE = "-Wl,-rpath,$ORIGIN"
ANSWER = "int answer(void) { return 42; }"


def works(*command):
    env = {**os.environ, "LD_BIND_NOW": "1"}
    return subprocess.run(command, env=env, capture_output=True, check=False).returncode == 42


def load(*files):
    return works(
        sys.executable, "-S", "-c", "import sys, ctypes; [*map(ctypes.CDLL, sys.argv[1:])]; sys.exit(42)", *files
    )


def versioned(path, version="V1", code=ANSWER):
    Path("versions.map").write_text(f"{version} {{ *; }};")
    return library(path, code, "-Wl,--version-script=versions.map")


def module(folder, callee, function="answer"):
    return caller(
        f"{folder}/{Path(folder).name}.so", callee, BESIDE, function=function, name=f"PyInit_{Path(folder).name}"
    )


@pytest.mark.parametrize("kind", ["program", "module"])
@pytest.mark.parametrize("is_loaded_by_another", [False, True])
def test_a_version_table_that_names_a_removed_library(audit, kind, is_loaded_by_another):
    removed = versioned("app/libf.so")
    flags = [BESIDE]
    if is_loaded_by_another:
        flags += ["-Wl,--no-as-needed", caller("app/libg.so", removed, BESIDE)]
    binary = program("app/main", removed, *flags) if kind == "program" else caller("app/m.so", removed, *flags)
    output_of(tool("patchelf"), "--remove-needed", "libf.so", binary)

    assert (works(binary) if kind == "program" else load(binary)) == is_loaded_by_another
    errors = audit("app", "host").findings()
    assert ["version table names libf.so" in error["message"] for error in errors] == [True] * (
        not is_loaded_by_another
    )


def test_a_version_table_that_names_a_removed_part_of_the_system(audit):
    code = "double cos(double); volatile double zero; int main(void) { return 42 * cos(zero); }"
    Path("app").mkdir()
    output_of("gcc", "-o", "app/main", "-x", "c", "-", "-lm", input=code)
    output_of(tool("patchelf"), "--remove-needed", "libm.so.6", "app/main")
    assert not works("app/main")
    assert audit("app", "host").codes() == {"damaged-binary"}


@pytest.mark.parametrize("difference", ["none", "symbol", "version"])
def test_modules_with_their_own_copies_of_one_library(audit, difference):
    function = "newer" if difference == "symbol" else "answer"
    old = versioned("site/a/libshared.so.1")
    new = versioned("site/b/libshared.so.1", "V2" if difference == "version" else "V1", ANSWER + "int newer(void) {}")
    first, second = module("site/a", old), module("site/b", new, function)

    assert load(first)
    assert load(second)
    assert load(first, second) == (difference == "none")
    errors = {error["path"]: error for error in audit("site", "host").findings()}
    if difference == "none":
        assert errors == {}
    else:
        assert errors["b/b.so"]["code"] == "library-shadowed"
        assert "after a/a.so, which brings in a/libshared.so.1" in errors["b/b.so"]["message"]


def test_a_bundled_copy_that_hides_the_systems_newer_one(audit):
    first = module("site/a", versioned("site/a/libgcc_s.so.1"))
    second = module("site/b", "-lgcc_s", "_Unwind_Backtrace")
    assert (load(second), load(first, second)) == (True, False)
    assert [(error["code"], error["path"]) for error in audit("site", "host").findings()] == [
        ("library-shadowed", "b/b.so")
    ]


@pytest.mark.parametrize("size", [600, 1200])
def test_modules_that_share_the_reserve_of_thread_storage(audit, size):
    code = f"static __thread char bytes[{size}]; int answer(void) {{ return ++bytes[0]; }}"
    libraries = [library(f"site/{name}/lib{name}.so", code, "-ftls-model=initial-exec") for name in "ab"]
    modules = [module(each.parent, each) for each in libraries]
    assert load(modules[0])
    assert load(*modules) == (size == 600)
    assert audit("site", "host").codes() == (set() if size == 600 else {"static-tls"})
