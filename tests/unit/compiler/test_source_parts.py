from pathlib import Path

import pytest

from ortbuild.artifacts.wheel.metadata import corrected_requirements
from ortbuild.compiler import jobs
from ortbuild.compiler.inputs import cmake_requirement
from ortbuild.compiler.settings import ResourceLimits
from ortbuild.compiler.tree.facts import read_facts
from ortbuild.compiler.watcher import Watcher
from ortbuild.providers import with_dependencies


@pytest.mark.parametrize(
    ("gib", "providers", "count"), [(9, ("cpu",), 4), (13, ("cuda",), 2), (13, ("tensorrt",), 2), (1, ("cpu",), 1)]
)
def test_jobs_fit_the_memory(gib, providers, count):
    assert jobs.fitting_jobs(with_dependencies(providers), ResourceLimits(64, gib * 2**30)) == count


def test_a_containers_limits_count(monkeypatch, tmp_path):
    monkeypatch.setattr(jobs, "_CGROUP", tmp_path)
    Path("memory.max").write_text("1000000\n")
    Path("cpu.max").write_text("100000 100000\n")
    assert (jobs.usable_memory(), jobs.usable_cores()) == (1000000, 1)


@pytest.mark.parametrize(("minimum", "wanted"), [("3.26", "cmake==3.31.*"), ("4.1", "cmake>=4.1")])
def test_cmake_4_is_used_only_where_the_tree_demands_it(tmp_path, minimum, wanted):
    Path("cmake").mkdir()
    Path("cmake/CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION {minimum})")
    assert cmake_requirement(read_facts(tmp_path).oldest_cmake, "Ninja") == wanted


@pytest.mark.parametrize(
    "cause",
    [
        "a.cc:3:1: error: expected ';'",
        r"C:\ort\a.cc(3): error C2143: syntax error",
        "a.cc:(.text+0x1): undefined reference to `f()'",
        "a.c:64:6: internal compiler error: in vect_transform_reduction",
        "CMake Error at CMakeLists.txt:59 (message):",
    ],
)
def test_the_first_real_error_is_shown(cause):
    watcher = Watcher()
    noise = ["-- Performing Test HAS_Werror - Failed", "[1/9] Building error_code.cc.o", "b.cc:1:1: warning: unused"]
    for line in [*noise, "FAILED: a.o", "c++ -Wno-error=x -c a.cc", cause, "[3/9] Building", "z.cc:1:1: error: later"]:
        watcher(line + "\n")
    assert watcher.failure("compile", 1, 2, Path("log")).error.message.splitlines()[1:] == [cause]


def test_a_silent_failure_shows_its_command_and_not_the_drivers_traceback():
    watcher = Watcher()
    lines = ["FAILED: a.h", "sh generate.sh", "ninja: build stopped: subcommand failed."]
    for line in [*lines, "Traceback (most recent call last):", *["  a frame"] * 9]:
        watcher(line + "\n")
    assert watcher.failure("compile", 1, 2, Path("log")).error.message.splitlines()[1:] == lines


@pytest.mark.parametrize(
    ("version", "given", "corrected"),
    [
        ("1.17.3", "numpy (>=1.21.6)", ["numpy<2,>=1.21.6"]),
        ("1.18.1", "numpy<2.0,>=1.21.6", ["numpy<2.0,>=1.21.6"]),
        ("1.19.2", "numpy>=1.21.6", ["numpy>=1.21.6"]),
        ("1.22.0", "nvidia-cuda-runtime-cu12~=12.0", ["nvidia-cuda-runtime-cu12~=12.0", "nvidia-cublas-cu12~=12.0"]),
        ("1.27.0", "nvidia-cuda-runtime-cu13~=13.0", ["nvidia-cuda-runtime~=13.0", "nvidia-cublas~=13.0"]),
        ("1.27.0", "nvidia-cudnn-cu13~=9.0", ["nvidia-cudnn-cu13~=9.0"]),
    ],
)
def test_upstreams_requirements_are_corrected(version, given, corrected):
    assert list(map(str, corrected_requirements([given], version))) == corrected
