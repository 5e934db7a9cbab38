"""`tune`, on a stand-in that has the C API. benchmarks/tuned.py does it with the real tree."""

import shutil
import subprocess
from pathlib import Path

import pytest
from onnx import helper
from support.machine import output_of
from support.models import FLOAT, save_model, value
from support.stand_in import with_c_api

from ortbuild.files import file_hash

pytestmark = [pytest.mark.heavy, pytest.mark.needs("linux", "g++", "patch", "qemu-x86_64", "debian")]
HASWELL = {"base": "host", "cpu": "Haswell"}
AVX_512_KERNEL = """add_library(onnxruntime_mlas OBJECT ../kernel.cc)
set_source_files_properties(../kernel.cc PROPERTIES COMPILE_FLAGS -mavx512f)
target_link_libraries(onnxruntime onnxruntime_mlas)
"""


def test_it_is_trained_once_and_refuses_an_older_cpu(project, build, audit, caplog):
    def trainings():
        return caplog.messages.count("Training on the models")

    caplog.set_level("INFO", "ortbuild")
    recipe = with_c_api(project, target=HASWELL)
    (project.tree / "kernel.cc").write_text("void kernel() {}")
    with (project.tree / "session.cc").open("a") as code:
        code.write("[[gnu::used, gnu::retain]] float scaled(float x, float a, float b) { return x * a + b; }")
    with (project.tree / "cmake/CMakeLists.txt").open("a") as script:
        script.write(AVX_512_KERNEL)
    output = build(recipe, "--set=runtime.source.tune=true")
    assert [(proof["mode"], proof["passed"]) for proof in output["verification"]] == [("emulated", True)]
    assert trainings() == 1
    assert "Going without huge pages" in caplog.text  # the stand-in has no arena

    shutil.unpack_archive(output["static-sdk"], "sdk")
    (library,) = Path("sdk").glob("*/lib/libonnxruntime.a")
    assert b"__gcov" not in library.read_bytes()
    assert b".text.hot" in library.read_bytes()
    instructions = output_of("objdump", "--disassemble", library)
    assert ("vaddss" in instructions, "vfmadd" in instructions) == (True, False)  # it rounds as the official wheel does

    again = build(recipe, "--set=runtime.source.tune=true", "--out=again")
    assert (trainings(), file_hash(again["static-sdk"])) == (1, file_hash(output["static-sdk"]))
    save_model("neg.onnx", [helper.make_node("Neg", ["x"], ["y"])], *([value(name, FLOAT, [9])] for name in "xy"))
    build(recipe, "--set=runtime.source.tune=true")
    assert trainings() == 2

    Path("main.c").write_text("void* OrtGetApiBase(void); int main(void) { return !OrtGetApiBase(); }")
    output_of("gcc", "main.c", library, "-lm", "-static", "-o", "app")
    output_of("qemu-x86_64", "-cpu", "Haswell", "app")
    on_older = subprocess.run(["qemu-x86_64", "-cpu", "Nehalem", "app"], capture_output=True, text=True)
    assert (on_older.returncode, "tuned for a CPU with x86-64-v3" in on_older.stderr) == (127, True)

    assert audit("sdk", {"base": "host", "cpu": "Nehalem"}).codes() == {"cpu-too-old"}
    output_of("gcc", "-shared", "-Wl,--whole-archive", library, "-Wl,--no-whole-archive", "-o", "sdk/libtuned.so")
    library.unlink()
    # The loader goes by this note.
    assert "ISA needed: x86-64-baseline, x86-64-v2, x86-64-v3\n" in output_of("readelf", "--notes", "sdk/libtuned.so")
    assert audit("sdk", HASWELL).codes() == set()
    assert audit("sdk", {"base": "host", "cpu": "Nehalem"}).codes() == {"cpu-too-old"}
