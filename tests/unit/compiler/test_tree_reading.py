"""What is read from a tree's build files: its demands, and the dependencies that a build can reach."""

import subprocess
import sys
from pathlib import Path

import pytest

from ortbuild import load_recipe
from ortbuild.compiler.cudart_preload import keep_cuda_available
from ortbuild.compiler.inputs import cmake_requirement
from ortbuild.compiler.tree.dependencies import commit_behind
from ortbuild.compiler.tree.dependency_needs import Demand, needs_of, scan_build
from ortbuild.compiler.tree.facts import read_facts
from ortbuild.compiler.tree.patches import touched_by
from ortbuild.errors import BadInput
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.providers import find_provider
from ortbuild.providers.sdk import PackageRequest
from ortbuild.targets import load_target

pytestmark = pytest.mark.usefixtures("on_a_recent_python")
OPTIONS = """
option(onnxruntime_USE_CUDA "(a hint" OFF)
option(onnxruntime_USE_NEW "" OFF)
option(onnxruntime_BY_SCRIPT "" OFF)
option(onnxruntime_BY_TREE "" OFF)
option(onnxruntime_USUAL "" ON)
set(onnxruntime_BY_TREE ON)
"""
DECLARE = "FetchContent_Declare(x URL ${DEP_URL_NAME})"
COMMIT = "1d8b82b0740839c0de7f1242a3585e3390ff5f33"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def need_of(name, code, *settings, recipe="cpu-latest"):
    write("cmake/CMakeLists.txt", OPTIONS + code.replace("DECLARE", DECLARE).replace("NAME", name))
    write("cmake/external/part.cmake", "" if "part" not in code else DECLARE.replace("NAME", name))
    write("tools/ci_build/build.py", '["-Donnxruntime_BY_SCRIPT=ON", "-Donnxruntime_USE_CUDA=" + flag]')
    (plan,) = make_plans(load_recipe(recipe, settings), BuildOptions())
    return needs_of([name], plan.compile, scan_build(plan.compile, Path()))[name]


@pytest.mark.parametrize(
    ("code", "need"),
    [
        ("", Demand.UNUSED),
        ("# DECLARE\n#[[\nDECLARE\n]]", Demand.UNUSED),
        ("if(onnxruntime_USE_CUDA)\nDECLARE\nendif()", Demand.UNUSED),
        ("IF (UNIX AND onnxruntime_USE_NEW)\nif(A)\nendif()\nDECLARE\nENDIF()", Demand.UNUSED),
        ("if(onnxruntime_USE_CUDA OR onnxruntime_USE_NEW)\ninclude(part)\nendif()", Demand.UNUSED),
        ("if(A)\nelseif(onnxruntime_USE_NEW)\ninclude(external/part.cmake)\nendif()", Demand.UNUSED),
        ("if(onnxruntime_USE_CUDA OR UNIX)\nDECLARE\nendif()", Demand.POSSIBLE),
        ("if(NOT onnxruntime_USE_CUDA)\nDECLARE\nendif()", Demand.POSSIBLE),
        ("if(NOT (UNIX AND onnxruntime_USE_CUDA AND A))\nDECLARE\nendif()", Demand.POSSIBLE),
        ("if(onnxruntime_USE_CUDA)\nelse()\nDECLARE\nendif()", Demand.POSSIBLE),
        ("if(onnxruntime_BY_SCRIPT)\nDECLARE\nendif()", Demand.POSSIBLE),
        ("if(onnxruntime_BY_TREE)\nDECLARE\nendif()", Demand.POSSIBLE),
        ("if(onnxruntime_USUAL)\nDECLARE\nendif()", Demand.POSSIBLE),
        ("set(file part)\ninclude(${file})", Demand.POSSIBLE),
        ("if(onnxruntime_USE_CUDA)\nendif()\nDECLARE", Demand.POSSIBLE),
        ("DECLARE\nFetchContent_MakeAvailable(NAME)", Demand.REQUIRED),
    ],
)
def test_the_tree_decides_on_an_unknown_entry(code, need):
    assert need_of("novel", code) is need


@pytest.mark.parametrize("setting", ["defines.onnxruntime_USE_NEW=ON", "args=--use_new"])
def test_an_option_that_the_recipe_switches_on_counts(setting):
    assert need_of("novel", "if(onnxruntime_USE_NEW)\nDECLARE\nendif()", f"runtime.source.{setting}") is Demand.POSSIBLE


def test_an_optional_entry_is_fetched_once_every_build_declares_it():
    assert need_of("fp16", "DECLARE") is Demand.POSSIBLE


@pytest.mark.parametrize(
    ("name", "recipe", "settings", "is_fetched"),
    [
        ("deep_gemm", "cpu-latest", [], False),
        ("deep_gemm", "cuda-latest", [], True),
        ("deep_gemm", "cuda-latest", ["target={cuda_architectures: 86}"], False),
        ("deep_gemm", "cuda-latest", ["runtime.source.args=--disable_contrib_ops"], False),
        ("kleidiai", "cpu-latest", ["target=linux-x86_64"], False),
        ("kleidiai", "rpi4-latest", [], True),
        ("kleidiai", "rpi4-latest", ["runtime.source.args=--no_kleidiai"], False),
        ("kleidiai", "rpi4-latest", ["runtime.source.defines.onnxruntime_USE_KLEIDIAI=OFF"], False),
        ("kleidiai-qmx", "rpi4-latest", [], False),
        ("dawn_agility_sdk", "windows-source", [], False),
        ("cpp_client_telemetry", "cpu-latest", [], False),
        ("curl", "cpu-latest", [], False),
        ("mbedtls", "cpu-latest", ["runtime.source.defines.onnxruntime_USE_TELEMETRY=ON"], True),
        ("onnx_tensorrt", "tensorrt-source", [], False),
        ("onnx_tensorrt", "tensorrt-source", ["runtime.source.args=--use_tensorrt_oss_parser"], True),
        ("vulkan_headers", "cpu-latest", [], False),
        ("pybind11", "cpu-latest", [], True),
        ("pybind11", "cpu-latest", ["outputs=sdk"], False),
    ],
)
def test_the_table_decides_where_the_tree_cannot(name, recipe, settings, is_fetched):
    need = need_of(name, "if(SOMETHING)\nDECLARE\nendif()", *settings, recipe=recipe)
    assert need is (Demand.REQUIRED if is_fetched else Demand.UNUSED)


def test_a_tree_states_its_demands():
    write("cmake/CMakeLists.txt", "find_package(Python 3.10 COMPONENTS Interpreter)\nset(CMAKE_CXX_STANDARD 17)")
    write("cmake/standards.cmake", "set(onnxruntime_MINIMUM_CXX_STANDARD_VERSION 20)")
    write("cmake/ov.cmake", 'if(OpenVINO_VERSION VERSION_LESS 2031.0)\n  message(FATAL_ERROR "too old")')
    write("setup.py", 'setup(python_requires=">=3.11")')
    facts = read_facts(Path())
    assert (facts.cxx_standard, facts.oldest_gcc) == (20, 11)
    assert (facts.oldest_python, facts.python_requires, facts.oldest_openvino) == ("3.10", ">=3.11", "2031.0")


@pytest.mark.parametrize(
    ("version", "oldest", "wheel"),
    [("1.21.0", "2024.5", "2025.0.0"), ("1.32.0", "2026.0", "2026.2.1"), ("1.50.0", "2031.0", "2031.0.*")],
)
def test_the_fetched_openvino_is_new_enough_for_the_tree(version, oldest, wheel):
    request = PackageRequest(load_target("linux-x86_64"), version, oldest, may_link=lambda target: True)
    assert find_provider("openvino").sdk_packages(request).wheel == f"openvino=={wheel}"


def test_visual_studio_2026_gets_a_cmake_that_knows_it():
    assert cmake_requirement("3.28", "Visual Studio 18 2026") == "cmake>=4.2"


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        (f"https://host.invalid/lib/eigen/-/archive/{COMMIT}/eigen-{COMMIT}.zip", "https://host.invalid/lib/eigen.git"),
        (f"https://host.invalid/lib/eigen/archive/{COMMIT}.tar.gz", "https://host.invalid/lib/eigen.git"),
    ],
)
def test_an_archive_of_a_commit_names_it(url, repository):
    assert (commit_behind(url).git, commit_behind(url).ref) == (repository, COMMIT)


def test_a_tag_is_no_stand_in_for_a_hash():
    assert commit_behind("https://host.invalid/lib/eigen/archive/refs/tags/v5.0.1.zip") is None


@pytest.mark.parametrize(
    ("diff", "names"),
    [
        ('--- "a/d/caf\\303\\251.cc"\n+++ "b/d/caf\\303\\251.cc"\n', {"d/café.cc"}),
        ('--- "a/é \\"x\\".cc"\t\n+++ /dev/null\n', {'é "x".cc'}),
        ('rename from "\\303\\244.h"\nrename to plain name.h\n', {"ä.h", "plain name.h"}),
    ],
)
def test_gits_quoted_names_are_read(diff, names):
    write("a.patch", diff)
    assert touched_by(Path("a.patch")) == {Path(name) for name in names}


@pytest.mark.parametrize("name", ["a/\\056\\056/x", "a/\\x"])
def test_an_escape_does_not_lead_out_of_the_tree(name):
    write("a.patch", f'--- "{name}"\n+++ "{name}"\n')
    with pytest.raises(BadInput):
        touched_by(Path("a.patch"))


PRELOAD = """import ctypes, os
try:
    found = bool(ctypes.CDLL("libcudart.so.99"))
except OSError:
    found = False
    os.environ["ORT_CUDA_UNAVAILABLE"] = "1"
print(found, os.environ.get("ORT_CUDA_UNAVAILABLE"))
"""


@pytest.mark.needs("linux", "gcc")
@pytest.mark.parametrize(
    ("folder", "found"), [("onnxruntime_gpu.libs", True), ("onnxruntime/capi", True), ("x", False)]
)
def test_a_cuda_wheel_finds_its_bundled_runtime_and_never_switches_cuda_off(folder, found):
    script = Path("onnxruntime/capi/_ld_preload.py").absolute()
    write(script, PRELOAD)
    write(f"{folder}/empty.c", "")
    compile_library = ["gcc", "-shared", "-Wl,-soname,libcudart.so.99", "-o", "libcudart.so.99", "empty.c"]
    subprocess.run(compile_library, cwd=folder, check=True)

    keep_cuda_available(script.parent)
    assert subprocess.check_output([sys.executable, script], text=True).split() == [str(found), "None"]
