"""The speed-ups on the real tree, with a target renamed and a header moved."""

import pytest
from support.changed_tree import copy_of_real_tree, move_file, rename_target
from support.machine import output_of
from test_real_tree import configured

pytestmark = [pytest.mark.heavy, pytest.mark.needs("linux", "g++", "patch", "debian")]


def test_what_no_longer_fits_is_dropped_with_a_note_and_a_kernel_still_compiles(caplog):
    tree = copy_of_real_tree()
    rename_target(tree, "onnxruntime_optimizer", "onnxruntime_transformers")
    move_file(tree, "core/util/math_cpuonly.h", "core/math/eigen_maps.h")

    with configured("cpu-source-debian", "runtime.source.path=ort") as build, caplog.at_level("INFO", "ortbuild"):
        fast_build = build.fast_build()
        build.precompile_headers(fast_build)
        (flatten,) = [slot for slot in fast_build.slot_table.slots if slot.name == "flatten.cc"]
        fast_build.make(f"{flatten.file}^")
        kernel = next(build.workspace.build.rglob(f"{flatten.file.name}.o"))
        assert "kCpuExecutionProvider_Flatten" in output_of("nm", kernel)

    assert "without speed-ups for onnxruntime_optimizer: this tree has no such target" in caplog.text
    assert "without the precompiled common.h: common.h:" in caplog.text
