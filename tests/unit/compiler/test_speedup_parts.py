"""The time estimate, the reduction of CUDA's own tables, and the choice of CUDA sources."""

from pathlib import Path

import pytest

from ortbuild.compiler import estimate
from ortbuild.compiler.speedups.kernel_tables import reduced_table
from ortbuild.compiler.speedups.on_demand import cuda_sources_of_symbols, is_on_demand
from ortbuild.compiler.speedups.slots import CUDA_KERNELS, Slot


def slot_for(name, text="int code;", folder="math"):
    source = Path("core/providers/cuda", folder, name)
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(text)
    return Slot(CUDA_KERNELS, Path(f"slot-{name}").absolute(), f"./{source}")


def step_for(slot):
    language = "CUDA" if slot.is_device_code else "CXX"
    return f"Building {language} object CMakeFiles/{CUDA_KERNELS}.dir/ortbuild/{slot.file.name}.o"


@pytest.fixture
def finish(monkeypatch, caplog):
    """Finish a step at a moment, and return the line of progress."""
    caplog.set_level("INFO", "ortbuild")
    monkeypatch.setattr(estimate.time, "monotonic", lambda: 0)

    def at(seconds, meter, slot):
        monkeypatch.setattr(estimate.time, "monotonic", lambda: seconds)
        meter.finish_step(step_for(slot))
        return caplog.messages[-1]

    return at


def test_empty_slots_do_not_make_the_rest_look_quick(finish):
    empty = [slot_for(f"empty{number}.cu") for number in range(300)]
    real = [slot_for(f"real{number}.cu") for number in range(20)]
    meter = estimate.CompileEstimate()
    meter.expect(map(step_for, empty + real), {slot: [slot] for slot in real}, empty + real)
    for slot in empty:
        line = finish(3, meter, slot)
    assert "left" not in line
    for minute, slot in enumerate(real[:5], 1):
        line = finish(60 * minute, meter, slot)
    minutes_left = int(line.partition("about ")[2].partition(" min")[0])
    assert 14 <= minutes_left <= 17


def test_what_the_linker_will_ask_for_is_counted_once(finish):
    guessed = [slot_for(f"guess{number}.cu") for number in range(10)]
    later = [slot_for(f"later{number}.cu") for number in range(10)]
    meter = estimate.CompileEstimate()
    meter.expect(map(step_for, guessed), {slot: [slot] for slot in guessed}, guessed + later)
    meter.expect_more_like(guessed)
    lines = [finish(60 * minute, meter, slot) for minute, slot in enumerate(guessed, 1)]
    assert lines[-1] == "compile: 48% done, about 11 min left"
    meter.expect(map(step_for, later), {slot: [slot] for slot in guessed + later}, guessed + later)
    assert finish(660, meter, later[0]) == "compile: 52% done, about 10 min left"


TABLE = """static const BuildKernelCreateInfoFn function_table[] = {
    BuildKernelCreateInfo<void>,
    BuildKernelCreateInfo<CUDA_MS_OP_TYPED_CLASS_NAME(1, float, FusedConv)>,
    BuildKernelCreateInfo<CUDA_MS_OP_CLASS_NAME(1, Attention)>,
    BuildKernelCreateInfo<CUDA_NHWC_OP_VERSIONED_TYPED_CLASS_NAME(
        1, 10, float, ConvTranspose)>,
    BuildKernelCreateInfo<ONNX_OPERATOR_KERNEL_CLASS_NAME(kCudaExecutionProvider, kOnnxDomain, 1, Identity)>,
};"""


def test_tables_with_shorthand_macros_are_reduced_too():
    reduced = reduced_table(slot_for("table.cc", TABLE), {"FusedConv", "Conv"})
    kept = [name for name in ("<void>", "FusedConv", "Attention", "ConvTranspose", "Identity") if name in reduced]
    assert kept == ["<void>", "FusedConv", "Identity"]
    assert reduced_table(slot_for("kernel.cc"), {"Conv"}) is None


def test_the_providers_own_files_are_always_compiled():
    assert not is_on_demand(slot_for("cuda_provider_interface.cc", folder=""), True)
    assert is_on_demand(slot_for("softmax.cc"), True)
    assert not is_on_demand(slot_for("softmax.cc"), False)


@pytest.mark.parametrize("header", ["binary_impl.h", "binary.h"])
def test_a_name_that_a_macro_pastes_together_brings_only_the_companion_file(header):
    compiled = [slot_for("binary.cc", f'#include "core/providers/cuda/math/{header}"')]
    namesake = slot_for("binary_impl.cu", folder="other")
    companion = slot_for("binary_impl.cu", "#define IMPL(name) void Impl_##name() {}")
    caller = slot_for("attention.cu", "void attend() {\n  Impl_Add<float>();\n}")
    symbol = "void onnxruntime::cuda::Impl_Add<float>()"
    assert cuda_sources_of_symbols({symbol}, [companion, caller, namesake], compiled) == {companion}


@pytest.mark.parametrize("opening", ["namespace onnxruntime {\nnamespace flash {", "namespace onnxruntime::flash {"])
def test_a_namesake_in_another_namespace_is_not_compiled(opening):
    definer = slot_for("flash_api.cc", f"{opening}\nbool is_supported(int size) {{}}")
    namesake = slot_for("gemv.cu", "namespace onnxruntime::gemv {\nbool is_supported(int size) {}")
    assert cuda_sources_of_symbols({"onnxruntime::flash::is_supported(int)"}, [definer, namesake], []) == {definer}


def test_a_function_of_a_capitalized_namespace_is_found_where_it_is_defined():
    caller = slot_for("conv.cc", "void run() {\n  return SliceCuda::Impl(stream);\n}")
    definer = slot_for("slice.cc", "namespace SliceCuda {\n\nStatus Impl(cudaStream_t stream) {}\n}")
    other_caller = slot_for("pad.cc", "void run() {\n  SliceCuda::Impl(stream);\n}")
    waiting = [definer, other_caller, slot_for("topk_impl.cu")]
    assert cuda_sources_of_symbols({"onnxruntime::cuda::SliceCuda::Impl(CUstream_st*)"}, waiting, [caller]) == {definer}
