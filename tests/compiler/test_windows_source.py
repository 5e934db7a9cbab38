"""The start of a Windows source build, with a Windows Python under Wine. Visual Studio itself is a few batch files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support.real_tree import real_tree

import ortbuild
from ortbuild import load_recipe
from ortbuild.compiler.commands import make_driver
from ortbuild.compiler.drivers import Workspace
from ortbuild.compiler.drivers.definitions import ToolPaths
from ortbuild.compiler.settings import Builder
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import fetch_wheels
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.runners import choose_runner
from ortbuild.store import Store
from ortbuild.targets import load_target

pytestmark = [pytest.mark.heavy, pytest.mark.needs("linux", "wine")]

# The commands that it would run are printed.
RUN_BUILD_SCRIPT = """import json, sys
sys.path.insert(0, sys.argv[1])
sys.argv[1:] = json.load(open("arguments.json"))
import build
build.resolve_executable_path = lambda name: name
build.run_subprocess = lambda command, **options: print("RUNS", *command)
build.main()
"""
FIND_VISUAL_STUDIO = """import json, os, sys
sys.path[:0] = sys.argv[1:]
os.environ["PATH"] += os.pathsep + os.getcwd()
from ortbuild.compiler.toolchains import visual_studio
print(json.dumps([visual_studio.compiler(), visual_studio.developer_variables()]))
"""


@pytest.fixture(scope="module")
def wine():
    return choose_runner(Fetcher(Store()), load_target("windows-x64"), "3.11")


def output_under(wine, code, *arguments):
    Path("script.py").write_text(code)
    result = wine.run(Path.cwd(), ["-B", "script.py", *map(str, arguments)], timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.needs("debian")
def test_the_real_build_script_configures_a_wheel_without_pip(wine):
    scripts = real_tree() / "tools" / "ci_build"
    (plan,) = make_plans(load_recipe("windows-source"), BuildOptions())
    workspace = Workspace(Path("work"), Path("python.exe"), "Release")
    driver = make_driver(plan.compile, Builder(), workspace, ToolPaths(Path("numpy"), has_ccache=False), "")
    configure, compile_and_pack, _install = driver.steps()

    def commands_of(step):
        arguments = [str(word) for word in step.command]
        Path("arguments.json").write_text(json.dumps(arguments[arguments.index("--build_dir") :]))
        lines = output_under(wine, RUN_BUILD_SCRIPT, scripts).splitlines()
        return [line.split()[1:] for line in lines if line.startswith("RUNS")]

    (cmake,) = commands_of(configure)
    assert cmake[0] == "cmake"
    assert [word for word in cmake if "ENABLE_PYTHON" in word][-1] == "-Donnxruntime_ENABLE_PYTHON=ON"
    build, setup = commands_of(compile_and_pack)
    assert (build[:2], setup[-1]) == (["cmake", "--build"], "bdist_wheel")

    newer = replace(driver, script_help="--skip_pip_install").steps()[0].command
    assert {"--build_wheel", "--skip_pip_install"} <= set(newer)


def test_visual_studio_is_found_without_a_developer_prompt(wine):
    fetcher = Fetcher(Store())
    requirements = ["packaging", "psutil", "pydantic", "pyyaml"]
    wheels = fetch_wheels(fetcher, "test", requirements, load_target("windows-x64"), "3.11")
    folders = [Path(ortbuild.__file__).parents[1], *(wheel.unpacked(fetcher.store) for wheel in wheels)]

    studio = Path("Visual Studio (x86)")
    (studio / "VC/Auxiliary/Build").mkdir(parents=True)
    (studio / "x64").mkdir()
    shutil.copy(wine.python, studio / "x64" / "cl.exe")
    Path("vswhere.bat").write_text(f"@echo %~dp0{studio}\n", newline="\r\n")
    (studio / "VC/Auxiliary/Build/vcvarsall.bat").write_text(
        '@echo off\nset "Path=%~dp0..\\..\\..\\%1;%Path%"\nset "INCLUDE=a=b;c"\n', newline="\r\n"
    )

    compiler, variables = json.loads(output_under(wine, FIND_VISUAL_STUDIO, *folders))
    assert compiler.lower().endswith("\\x64\\cl.exe")
    assert variables["INCLUDE"] == "a=b;c"
