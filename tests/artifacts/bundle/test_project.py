"""`bundle.project`, and dependencies that are published as source only."""

import shutil
from pathlib import Path

import pytest
from support.machine import output_of
from support.wheels import ORT
from uv import find_uv_bin

from ortbuild import load_recipe
from ortbuild.artifacts.bundle.inputs import fetch_bundle_inputs
from ortbuild.errors import BadInput
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.store import Store

pytestmark = pytest.mark.needs("linux")
PYPROJECT = """[project]
name = "greeter"
version = "2.1rc1"
requires-python = ">=3.10"
dependencies = ["six", "docopt"]
[project.optional-dependencies]
plots = ["matplotlib"]
[project.scripts]
greet = "greeter:main"
greet-admin = "greeter:admin"
[tool.setuptools.package-data]
greeter = ["*.txt"]
"""
CODE = """from importlib import metadata, resources
import docopt, six
def main():
    print(resources.files("greeter").joinpath("word.txt").read_text(), metadata.version("greeter"), six.__version__)
def admin():
    print("admin")
"""
SIX = "8abb2f1d86890a2dfb989f9a77cfcfd3e47c2a354b01111771326f8aa26e0254"


@pytest.fixture(autouse=True)
def greeter(in_empty_folder):
    Path("src/greeter").mkdir(parents=True)
    Path("pyproject.toml").write_text(PYPROJECT)
    Path("src/greeter/__init__.py").write_text(CODE)
    Path("src/greeter/word.txt").write_text("hello")
    Path("r.yaml").write_text(f"runtime: {{pip: {ORT}}}\noutputs: []\nbundle: {{name: app, project: ., entry: greet}}")


def fetched(*settings):
    (plan,) = make_plans(load_recipe("r.yaml", settings), BuildOptions())
    return fetch_bundle_inputs(Fetcher(Store()), plan.bundle, [])


@pytest.mark.heavy
def test_a_project_comes_with_its_data_metadata_scripts_and_locked_dependencies(build, cli):
    output_of(find_uv_bin(), "lock", "--upgrade-package=six==1.16.0")
    cli("lock", "r.yaml", expect=0)
    files_before = set(Path().rglob("*"))
    output = build("r.yaml", "--locked", "--offline")
    assert {path.parts[0] for path in set(Path().rglob("*")) - files_before} == {"dist"}
    assert not list(output["bundle"].rglob("matplotlib"))

    moved = shutil.move(output["bundle"], Path("../moved app").resolve())
    assert output_of(moved / "app").strip() == "hello 2.1rc1 1.16.0"
    assert output_of(moved / "greet-admin").strip() == "admin"

    Path("pyproject.toml").write_text(PYPROJECT.replace('"six"', '"six", "idna"'))
    assert "lock" in cli("build", "r.yaml", "--locked", expect=2).err


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("poetry.lock", '[[package]]\nname = "six"\nversion = "1.16.0"\nfiles = [{file = "x", hash = "sha256:HASH"}]'),
        ("pylock.toml", '[[packages]]\nname = "six"\nversion = "1.16.0"\nwheels = [{hashes = {sha256 = "HASH"}}]'),
    ],
)
def test_other_locks_give_versions_and_hashes(name, text):
    Path(name).write_text(text.replace("HASH", SIX))
    inputs = fetched()
    assert [str(wheel.version) for wheel in inputs.packages if wheel.project == "six"] == ["1.16.0"]
    assert inputs.settings.version == "2.1~rc1"

    Path(name).write_text(text.replace("HASH", "0" * 64))
    with pytest.raises(BadInput, match="does not list"):
        fetched()


@pytest.mark.parametrize(
    ("setting", "more", "message"),
    [
        ("bundle.entry=null", "", "several scripts"),
        ("bundle.entry=gret", "", "no script `gret`"),
        ("bundle.project=src", "", "no pyproject.toml"),
        ("python=3.9", "", "requires Python >=3.10"),
        ("bundle.name=app", '[tool.uv.sources]\nsix = {path = "../six"}', "it takes six from"),
        ("bundle.name=app", "[broken", "Cannot build the project"),
        ("bundle.requirements=pycrypto==2.6.1", "", "pycrypto.* is published as source only"),
    ],
)
def test_what_cannot_be_bundled_is_refused_by_name(setting, more, message):
    Path("pyproject.toml").write_text(PYPROJECT + more)
    with pytest.raises(BadInput, match=message):
        fetched(setting)


def test_an_invalid_requires_python_that_the_backend_lets_through_is_refused():
    flit = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"'
    project = '[project]\nname = "greeter"\nversion = "1"\ndescription = "Greets"\nrequires-python = ">=3.6.*"\n'
    Path("pyproject.toml").write_text(project + flit)
    with pytest.raises(BadInput, match="not a valid range of versions"):
        fetched()


def test_package_data_that_is_ignored_or_secret_is_shipped_only_by_name():
    Path(".gitignore").write_text("local.txt\n")
    for name in ("local.txt", "secrets.txt"):
        Path("src/greeter", name).write_text(name)
    app = fetched().settings.app
    assert [name for name in app.files if name.startswith("greeter/")] == ["greeter/__init__.py", "greeter/word.txt"]
    assert [finding.path for finding in app.left_out] == ["src/greeter/local.txt", "greeter/secrets.txt"]

    app = fetched("bundle.files={from: [src/greeter/local.txt, src/greeter/secrets.txt], to: greeter/}").settings.app
    assert {"greeter/local.txt", "greeter/secrets.txt"} <= set(app.files)
    assert not app.left_out
