"""The shipped recipes' archives, each driver's flags, the speed-ups and the cross toolchains, on the real ORT."""

import ctypes
import re
from pathlib import Path

import pytest
from support.folders import write_files
from support.machine import output_of
from support.real_tree import configured

from ortbuild import process
from ortbuild.compiler.reduction.registrations import read_registrations
from ortbuild.compiler.tree.huge_pages import ARENA, put_arena_on_huge_pages
from ortbuild.store import Store

pytestmark = [pytest.mark.heavy, pytest.mark.needs("linux", "g++", "patch", "debian")]


def compiled(build, source):
    """The object file of a source that has no slot."""
    process.run([build.workspace.ninja, f"{build.workspace.tree / source}^"], cwd=build.workspace.build, env=build.env)
    return next(build.workspace.build.rglob(f"{Path(source).name}.o"))


@pytest.mark.parametrize("driver", ["build.sh", "cmake"])
def test_each_driver_configures_a_reduced_build_and_links_a_library(driver):
    with configured("cpu-source-debian", f"runtime.source.driver={driver}", "outputs=sdk") as build:
        cache = (build.workspace.build / "CMakeCache.txt").read_text()
        defined = re.findall(r"(?: |-D)(onnxruntime_\w+)=", " ".join(map(process.command_text, commands(build))))
        assert defined
        assert [name for name in defined if f"{name}:BOOL=" not in cache] == []
        assert "onnxruntime_REDUCED_OPS_BUILD:BOOL=ON" in cache
        assert re.search(r"^CMAKE_MODULE_LINKER_FLAGS:.*noexecstack", cache, re.MULTILINE)
        kernels = read_registrations(build.workspace)
        assert ("ai.onnx", "Flatten", 13, 20) in kernels.kept
        assert {("ai.onnx", "Flatten", 11, 12), ("com.microsoft", "FusedConv", 1, None)} <= kernels.left_out

        (step,) = [step for step in build.driver.steps() if step.phase == "compile"]
        library_file = build.driver.products / "libonnxruntime_providers_shared.so"
        library_file.unlink(missing_ok=True)
        command = [*step.command, "--target", "onnxruntime_providers_shared"]
        process.run(command, cwd=build.workspace.build, env=build.env)
        library = ctypes.CDLL(str(library_file))
        library.Provider_SetHost(ctypes.c_void_p(1234))
        assert library.Provider_GetHost() == 1234


def commands(build):
    return [step.command for step in build.driver.steps()]


def test_a_kernel_and_a_batch_compile_with_the_speed_ups(caplog):
    with configured("cpu-source-debian") as build, caplog.at_level("INFO", "ortbuild"):
        fast_build = build.fast_build()
        build.precompile_headers(fast_build)
        slots = {slot.name: slot for slot in fast_build.slot_table.slots}
        protobuf = [slot for slot in fast_build.slot_table.slots if slot.target == "libprotobuf-lite"]
        batch = min((slot for slot in protobuf if slot.file.read_text().count("#include") > 1), key=str)
        fast_build.make(f"{slots['flatten.cc'].file}^", f"{batch.file}^")
        assert [message for message in caplog.messages if "Going without" in message] == []
        assert slots["flatten.cc"].file.read_text().startswith('#include "common.h"')
        assert slots["onnxruntime_pybind_state.cc"].file.read_text().startswith('#include "common.h"')
        assert slots["einsum.cc"].file.read_text() == ""
        assert slots["random.cc"].file.read_text() == ""  # its own flags only silence a warning
        assert '#include "common-abseil.h"' in slots["raw_hash_set.cc"].file.read_text()
        assert {"re2.cc", "ascii.cc"}.isdisjoint(slot.name for unit in fast_build.units.values() for slot in unit)
        (checker,) = [slot for slot, members in fast_build.units.items() if slots["checker.cc"] in members]
        assert '#include "common-onnx.h"' in checker.file.read_text()
        assert not (fast_build.slot_table.folder / "common-abseil.h.gch").exists()
        assert "sqnbitgemm_kernel_avx2.cpp" not in slots
        kernel = next(build.workspace.build.rglob(f"{slots['flatten.cc'].file.name}.o"))
        assert "kCpuExecutionProvider_Flatten" in output_of("nm", kernel)
        assert str(Store().root).encode() not in kernel.read_bytes()


def schemas_in(build):
    symbols = output_of("nm", "--demangle", compiled(build, "onnxruntime/core/session/environment.cc"))
    return set(re.findall(r"GetOpSchema<[\w:]*::(\w+)>", symbols))


def kernels_in(build):
    """The operators that have a kernel, and the text of MLAS's code that chooses its own."""
    (slot,) = [slot for slot in build.fast_build().slot_table.slots if "MLAS_PLATFORM::MLAS_PLATFORM" in slot.text]
    return {kernel.name for kernel in read_registrations(build.workspace).kept}, slot.text


def test_a_build_for_size_has_only_the_schemas_and_kernels_that_it_may_need():
    with configured("cpu-source-debian", "runtime.source.optimize=size") as build:
        schemas = schemas_in(build)
        operators, mlas = kernels_in(build)

    configured_operator = {"Flatten_Onnx_ver13", "Flatten_Onnx_ver21"}
    added_by_optimizers = {"Gelu_Microsoft_ver1", "LeakyRelu_Onnx_ver6", "LeakyRelu_Onnx_ver16"}
    without_a_kernel = {"Constant_Onnx_ver13", "Mish_Onnx_ver18"}
    parts_of_functions = {"Softplus_Onnx_ver1", "Greater_Onnx_ver13"}
    assert configured_operator | added_by_optimizers | without_a_kernel | parts_of_functions <= schemas
    assert schemas.isdisjoint({"Flatten_Onnx_ver11", "LeakyRelu_Onnx_ver1", "Greater_Onnx_ver7"})
    assert schemas.isdisjoint({"HannWindow_Onnx_ver17", "WhisperBeamSearch_Microsoft_ver1"})

    assert operators == {"Flatten", "Gather", "Identity", "Squeeze", "Transpose", "Unsqueeze"}
    assert ("&MlasSQNBitGemmDispatch" in mlas, "&MlasGemmU8S8DispatchAvx2" in mlas) == (False, True)


def test_a_function_and_a_quantized_operator_bring_back_what_they_need():
    config = "ai.onnx;18;Mish,MatMulInteger\n"
    with configured("cpu-source-debian", "runtime.source.optimize=size", config=config) as build:
        assert "Greater_Onnx_ver7" in schemas_in(build)
        operators, mlas = kernels_in(build)
    assert {"QuantizeLinear", "DequantizeLinear", "QLinearConv", "NhwcMaxPool"} <= operators
    assert "&MlasSQNBitGemmDispatch" in mlas


def compiler_and_source(build, name):
    """The command that a source with a slot is compiled with, and its path. The headers that it needs are made."""
    slot_table = build.fast_build().slot_table
    (slot,) = [slot for slot in slot_table.slots if slot.name == name]
    headers = f"cmake_object_order_depends_target_{slot.target}"
    process.run([build.workspace.ninja, headers], cwd=build.workspace.build, env=build.env)
    return [word for word in slot_table.commands[slot.target] if word != "-fpch-deps"], slot.file.parent / slot.source


def test_the_arena_takes_the_allocator_for_huge_pages():
    with configured("cpu-source-debian") as build:
        compiler, arena = compiler_and_source(build, ARENA.name)
        write_files(".", {str(ARENA): arena.read_text()})
        put_arena_on_huge_pages(Path())
        output_of(*compiler, "-O0", "-c", ARENA, "-o", "arena.o")
    assert "ortbuild::HugePageAllocator::Alloc(" in output_of("nm", "--demangle", "arena.o")


def test_with_eigen_5_the_compiler_vectorizes_casts():
    with configured("cpu-source-debian") as build:
        compiler, cast = compiler_and_source(build, "cast_op.cc")
        macros = output_of(*compiler, "-E", "-dM", cast)
    assert "#define EIGEN_MAJOR_VERSION 5" in macros
    assert "#define EIGEN_VECTORIZE " not in macros


def test_a_build_for_size_keeps_the_flags_of_the_code_that_runs_a_model():
    with configured("cpu-source-debian", "runtime.source.optimize=size") as build:
        ninja = [build.workspace.ninja, "-t", "commands", "onnxruntime_pybind11_state"]
        all_commands = process.run(ninja, cwd=build.workspace.build).stdout.splitlines()

    def level_of(source):
        command = next(line for line in all_commands if re.search(rf" -c \S*/{source}(-\w{{6}})?\.(cc|cpp)$", line))
        return re.findall(r" (-O\w)\b", command)[-1]

    assert {level_of(source) for source in ("flatten", "sgemm", "threadpool", "transpose_helper")} == {"-O3"}
    assert {level_of(source) for source in ("inference_session", "graph_viewer", "profiler")} in ({"-Os"}, {"-Oz"})


@pytest.mark.needs("aarch64-linux-gnu-g++")
def test_the_pi_4_build_runs_no_armv8_2_code_at_load():
    with configured("rpi4-source") as build:
        half_floats = compiled(build, "onnxruntime/core/mlas/lib/softmax_kernel_neon_fp16.cpp")
        assert "AArch64" in output_of("readelf", "-h", half_floats)
        assert ".init_array" not in output_of("readelf", "-S", half_floats)


@pytest.mark.needs("arm-linux-gnueabihf-g++")
def test_the_32_bit_build_has_neon_and_the_targets_headers():
    with configured("rpi-armv7") as build:
        fast_build = build.fast_build()
        slot = next(slot for slot in fast_build.slot_table.slots if slot.name == "qgemm_kernel_neon.cpp")
        binding = next(slot for slot in fast_build.slot_table.slots if slot.name == "onnxruntime_pybind_module.cc")
        process.run([build.workspace.ninja, f"{slot.file}^"], cwd=build.workspace.build, env=build.env)
        attributes = output_of("readelf", "-A", next(build.workspace.build.rglob(f"{slot.file.name}.o")))
        assert "Tag_Advanced_SIMD_arch: NEON" in attributes
        assert "Tag_ABI_VFP_args: VFP registers" in attributes
        command = process.run(
            [build.workspace.ninja, "-t", "commands", "-s", f"{binding.file}^"], cwd=build.workspace.build
        ).stdout
        assert "/root-" in re.search(r"\S+/include/python3\.11", command)[0]
