"""Imports that no library defines, and those that only seem to be undefined."""

import subprocess
import sys
import sysconfig

import pytest
from support.machine import output_of
from support.natives import MINGW, caller, library, program

from ortbuild.targets.host import loader_libraries
from ortbuild.targets.symbols import system_defines

pytestmark = pytest.mark.needs("linux", "gcc")
BESIDE_IT = "-Wl,-rpath,$ORIGIN"
SOMETHING_ELSE = "int question(void) { return 1; }"


def module(declarations, call, *flags, language="c"):
    """Write the extension module app/demo.so, which makes one call when it is imported."""
    code = f"""#include <Python.h>
    {declarations}
    PyMODINIT_FUNC PyInit_demo(void) {{ {call}; Py_Exit(0); }}"""
    library("app/demo.so", code, f"-I{sysconfig.get_path('include')}", *flags, language=language)


def imports():
    return subprocess.run([sys.executable, "-S", "-c", "import demo"], cwd="app", capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("target", "compiler", "name"),
    [
        ("host", "gcc", "libleaf.so"),
        pytest.param("rpi4", "aarch64-linux-gnu-gcc", "libleaf.so", marks=pytest.mark.needs("aarch64-linux-gnu-gcc")),
        pytest.param(
            "rpi-armv7", "arm-linux-gnueabihf-gcc", "libleaf.so", marks=pytest.mark.needs("arm-linux-gnueabihf-gcc")
        ),
        pytest.param("windows-x64", MINGW, "leaf.dll", marks=pytest.mark.needs(MINGW)),
    ],
)
def test_a_library_of_the_right_name_without_the_symbol(audit, target, compiler, name):
    program("app/app.exe", library(f"app/{name}", compiler=compiler), BESIDE_IT, compiler=compiler)
    assert audit("app", target).codes() == set()

    library(f"app/{name}", SOMETHING_ELSE, compiler=compiler)
    (error,) = audit("app", target).findings()
    assert (error["code"], error["path"]) == ("symbol-missing", "app.exe")
    assert error["message"] == f"It needs answer, which {name} does not define."


def test_another_copy_of_the_library_does_not_help(audit):
    module("int answer(void);", "answer()", library("app/libleaf.so"), BESIDE_IT)
    program("app/tools/tool", library("app/tools/libleaf.so"), BESIDE_IT)
    library("app/libleaf.so", SOMETHING_ELSE)
    assert not imports()
    assert [error["path"] for error in audit("app", "host").findings()] == ["demo.so"]


def test_a_module_that_was_linked_without_one_of_its_sources(audit):
    module("int forgotten(void);", "forgotten()")
    assert not imports()
    (error,) = audit("app", "host").findings()
    assert error["message"] == "It needs forgotten, which no library that it loads defines."


@pytest.mark.needs("g++")
@pytest.mark.parametrize(("flags", "works"), [([], False), (["-lstdc++"], True)])
def test_a_cpp_module_needs_its_runtime(audit, flags, works):
    module("", "*new int = 1", *flags, language="c++")
    assert imports() == works
    assert audit("app", "host").codes() == (set() if works else {"symbol-missing"})


def test_symbols_of_python_and_of_a_c_library_that_is_not_linked(audit):
    module("volatile double x = 1;", "x = cbrt(x) + getpid()", "-nostdlib")
    assert imports()
    assert audit("app", "host").json["findings"] == []


def test_a_bundled_python_must_have_the_symbols(audit):
    module("", "PyErr_Clear()")
    python = "void Py_Exit(void) {} int main(void) { return 0; }"
    output_of("gcc", "-rdynamic", "-o", "app/python3", "-x", "c", "-", input=python)
    (error,) = audit("app", "host").findings()
    assert error["message"] == "It needs PyErr_Clear, which python3 does not define."


def test_a_plugin_takes_symbols_from_its_program(audit):
    library("app/plugin.so", "int answer(void); int run(void) { return answer(); }")
    result = audit("app", "host")
    assert (result.codes(), result.codes("warning")) == (set(), {"symbol-missing"})

    host = "int answer(void) { return 42; } int main(void) { return 0; }"
    output_of("gcc", "-rdynamic", "-o", "app/host", "-x", "c", "-", input=host)
    assert audit("app", "host").json["findings"] == []


def test_a_library_that_may_be_loaded_globally_first(audit):
    module("int answer(void);", "answer()")
    library("app/libcore.so")
    result = audit("app", "host")
    assert result.codes() == set()
    assert "RTLD_GLOBAL" in result.findings("warning")[0]["fix"]


def test_a_library_of_the_target_may_define_anything(audit):
    caller(
        "app/libmine.so", library("system/libvendor.so"), "-Wl,--no-as-needed", library("app/libz9.so", ""), BESIDE_IT
    )
    assert audit("app", {"base": "host", "libraries": "libvendor.so"}).json["findings"] == []


def test_a_program_with_the_loader_of_another_machine(audit):
    app = program("app/app", library("app/libleaf.so"), BESIDE_IT, "-Wl,--dynamic-linker=/opt/sdk/lib/ld-linux.so.2")
    with pytest.raises(FileNotFoundError):
        subprocess.run([app], check=False)
    (error,) = audit("app", "host").findings()
    assert "/opt/sdk/lib/ld-linux.so.2" in error["message"]


@pytest.mark.needs("nm", "g++")
@pytest.mark.parametrize("name", ["libstdc++.so.6", "libgcc_s.so.1", "libz.so.1", "libm.so.6"])
def test_the_table_has_the_symbols_of_the_real_library(name):
    listing = output_of("nm", "--dynamic", "--defined-only", loader_libraries()[name])
    symbols = {line.split()[2].partition("@")[0] for line in listing.splitlines() if " A " not in line}
    # The functions for _FloatN are not listed, and a newer system has a few more than the table.
    wanted = {symbol for symbol in symbols if not any(f"f{bits}" in symbol for bits in (32, 64, 128))}
    unlisted = {symbol for symbol in wanted if not system_defines(symbol, [name])}
    assert len(unlisted) <= len(wanted) / 5, unlisted
    assert not system_defines("_ZN3Ort3runESt6vectorIfSaIfEE", [name])
