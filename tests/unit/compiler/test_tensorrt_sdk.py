"""What a compile needs of TensorRT is checked before it starts."""

from dataclasses import replace
from pathlib import Path

import pytest
from support.natives import library
from test_tree_reading import write

from ortbuild import load_recipe
from ortbuild.compiler.tree.facts import read_facts
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.providers import find_provider

OLD_HEADER = "#define NV_TENSORRT_MAJOR {0}\n#define NV_TENSORRT_MINOR {1}"
NEW_HEADER = """#define TRT_MAJOR_ENTERPRISE {0}
#define TRT_MINOR_ENTERPRISE {1}
#define NV_TENSORRT_MAJOR TRT_MAJOR_ENTERPRISE
#define NV_TENSORRT_MINOR TRT_MINOR_ENTERPRISE"""
OLD_TREE = 'string(REGEX MATCH "define NV_TENSORRT_MAJOR")\nset(PLUGINS "nvinfer_plugin")  # TRT_MAJOR_ENTERPRISE'
NEW_TREE = 'string(REGEX MATCH "TRT_MAJOR_ENTERPRISE")'


def problems(cmake=NEW_TREE, version="1.25.0", target="{base: windows-x64, cuda: 12.6, cudnn: 9}"):
    write("ort/cmake/CMakeLists.txt", cmake)
    home = f"runtime.source.args=--tensorrt_home={Path('trt').absolute()}"
    recipe = load_recipe("windows-source", [home, f"target={target}"])
    (plan,) = make_plans(recipe, BuildOptions())
    settings = replace(plan.compile, tree=replace(read_facts(Path("ort")), version=version))
    return " ".join(problem.message for problem in settings.find_sdk(find_provider("tensorrt")).problems)


def install(header, major, minor):
    write("trt/include/NvInferVersion.h", header.format(major, minor))
    for name in ("NvInfer.h", "NvInferPlugin.h", "NvOnnxParser.h"):
        write(f"trt/include/{name}", "")
    for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        write(f"trt/lib/{name}_{major}.lib", "")


def test_every_header_and_library_is_asked_for():
    write("trt/include/NvInferVersion.h", OLD_HEADER.format(10, 3))
    assert problems().endswith("lacks NvInfer.h, NvInferPlugin.h, NvOnnxParser.h, nvinfer_10.lib, nvonnxparser_10.lib.")

    install(OLD_HEADER, 10, 3)
    assert problems() == ""

    write("trt/include/NvInfer.h", '#include "NvInferRuntime.h"')
    write("trt/include/NvInferRuntime.h", '#include "NvInfer.h"\n#include "NvInferImpl.h"')
    assert problems().endswith("lacks NvInferImpl.h.")


def test_the_plugin_library_is_asked_for_where_the_tree_links_it():
    install(OLD_HEADER, 10, 3)
    Path("trt/lib/nvinfer_plugin_10.lib").unlink()
    assert problems(NEW_TREE) == ""
    assert problems(OLD_TREE).endswith("lacks nvinfer_plugin_10.lib.")


@pytest.mark.parametrize(
    ("installed", "cmake", "version", "problem"),
    [
        ((OLD_HEADER, 10, 9), OLD_TREE, "1.21.0", None),
        ((NEW_HEADER, 10, 16), OLD_TREE, "1.21.0", "10.16, whose version the CMake code of ORT 1.21.0 cannot read"),
        ((NEW_HEADER, 10, 16), NEW_TREE, "1.22.0", None),
        ((NEW_HEADER, 11, 1), NEW_TREE, "1.25.0", "11.1, for which ORT 1.25.0 cannot be built"),
        ((NEW_HEADER, 11, 1), NEW_TREE, "1.28.0", None),
    ],
)
def test_the_installed_version_must_suit_the_tree(installed, cmake, version, problem):
    install(*installed)
    assert problems(cmake, version) == (f"{Path('trt').absolute()} has TensorRT {problem}." if problem else "")


@pytest.mark.parametrize(("on_target", "is_refused"), [("10.3", True), ("10.16", False), ("10", False)])
def test_the_headers_must_not_be_newer_than_the_targets_libraries(on_target, is_refused):
    install(NEW_HEADER, 10, 16)
    found = problems(target=f"{{base: windows-x64, cuda: 12.6, cudnn: 9, tensorrt: {on_target}}}")
    assert ("the target has the older" in found) == is_refused


@pytest.mark.needs("linux", "gcc")
def test_the_libraries_must_have_the_version_of_the_headers():
    install(OLD_HEADER, 10, 3)
    for name, major in (("nvinfer", 8), ("nvonnxparser", 10)):
        Path(f"trt/lib/lib{name}.so").symlink_to(library(f"trt/lib/lib{name}.so.{major}").name)
    assert problems(target="host").endswith("lacks libnvinfer.so.10 (it has libnvinfer.so.8).")
