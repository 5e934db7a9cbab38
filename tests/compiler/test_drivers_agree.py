"""build.sh and the cmake driver configure the real tree alike, except where docs/source-builds.md says so."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.real_tree import configured

from ortbuild import process
from ortbuild.compiler.drivers.cmake import CMakeDriver

pytestmark = pytest.mark.needs("linux", "g++", "patch", "debian")

MANUAL = Path(__file__).parents[2] / "docs" / "source-builds.md"
CACHE_ENTRY = re.compile(r"^(?P<name>[\w.+-]+):(?P<type>[A-Z]+)=(?P<value>.*)", re.MULTILINE)
CROSS = pytest.mark.needs("aarch64-linux-gnu-g++")


@dataclass
class Configuration:
    cache: dict[str, str]
    commands: set[str]


def read_configuration(workspace):
    cache = {}
    for entry in CACHE_ENTRY.finditer((workspace.build / "CMakeCache.txt").read_text()):
        # To CMake, a variable that is off or empty is the same as one that was never set.
        if entry["value"] not in ("", "OFF") and entry["type"] != "INTERNAL":
            cache[entry["name"]] = entry["value"]

    commands = process.run([workspace.ninja, "-t", "commands"], cwd=workspace.build).stdout
    return Configuration(cache, set(commands.replace("bin/python3 ", "bin/python ").splitlines()))


def configure_with_both_drivers(recipe, settings):
    """Both use one workspace, so that every path is the same."""
    with configured(recipe, *settings) as build:
        workspace = build.workspace
        scripted = read_configuration(workspace)

        shutil.rmtree(workspace.build)
        workspace.build.mkdir()
        driver = CMakeDriver(build.driver.settings, workspace, build.driver.jobs, build.driver.definitions)
        for step in driver.steps():
            if step.phase == "configure":
                process.run(step.command, cwd=workspace.build, env=build.env)
        plain = read_configuration(workspace)
        shutil.rmtree(workspace.root)
    return scripted, plain


def documented_differences():
    section = MANUAL.read_text(encoding="utf-8").partition("\n## Drivers\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", " ".join(first_cells)))


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        pytest.param(
            "cpu-source-debian", ["outputs=sdk", "runtime.source.minimal=true"], id="minimal", marks=pytest.mark.heavy
        ),
        pytest.param("cpu-source-debian", [], id="cpu", marks=pytest.mark.slow),
        pytest.param("cpu-source-debian", ["outputs=sdk"], id="sdk", marks=pytest.mark.slow),
        pytest.param("cpu-source-debian", ["providers=dnnl"], id="dnnl", marks=pytest.mark.slow),
        pytest.param("openvino-source-debian", ["outputs=sdk"], id="openvino", marks=pytest.mark.heavy),
        pytest.param("cuda-source-debian", [], id="cuda", marks=pytest.mark.slow),
        pytest.param("rpi4-source", [], id="cross", marks=[pytest.mark.slow, CROSS]),
        pytest.param("jetson-cuda-debian", [], id="cross-cuda", marks=[pytest.mark.slow, CROSS]),
    ],
)
def test_both_drivers_give_the_same_cache_and_the_same_commands(recipe, settings):
    scripted, plain = configure_with_both_drivers(recipe, settings)

    names = (scripted.cache.keys() | plain.cache.keys()) - documented_differences()
    for name in sorted(names):
        assert (name, plain.cache.get(name)) == (name, scripted.cache.get(name))
    assert len(plain.commands) > 300
    assert sorted(scripted.commands ^ plain.commands) == []
