"""No cache gives an old result."""

from pathlib import Path

import pytest
from support.server import index_of, serving
from support.wheelhouse import app_wheels, release, use_only

from ortbuild import load_recipe
from ortbuild.artifacts.bundle.app.project import build_project
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.store import Store

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["tools"]'
BACKEND = """\
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    version = os.environ.get("SETUPTOOLS_SCM_PRETEND_VERSION") or os.environ["BUILD_NUMBER"]
    return os.path.basename(shutil.copy(f"tools/app-{version}-py3-none-any.whl", folder))
"""


@pytest.fixture(autouse=True)
def no_index(own_cache, monkeypatch):
    Path("empty").mkdir()
    use_only(Path("empty").absolute(), monkeypatch)


@pytest.mark.parametrize("target", ["linux-x86_64", "rpi-armv7"])
def test_a_release_that_has_just_reached_the_index_is_taken(monkeypatch, target):
    monkeypatch.delenv("PIP_NO_INDEX")
    old, new = release("wheels", "ant", "1.0"), release("wheels", "ant", "2.0")
    with serving(index_of(old, with_hashes=True)) as site:
        site.headers["Cache-Control"] = "max-age=600"
        monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
        monkeypatch.setenv("PIP_CACHE_DIR", str(Path("pip cache").absolute()))
        monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1")  # or pip caches nothing from http
        assert [wheel.name for wheel in app_wheels("ant", target)] == [old.name]
        site.files.update(index_of(old, new, with_hashes=True))
        assert [wheel.name for wheel in app_wheels("ant", target)] == [new.name]


@pytest.mark.parametrize(("variable", "offline"), [("SETUPTOOLS_SCM_PRETEND_VERSION", True), ("BUILD_NUMBER", False)])
def test_a_projects_version_follows_the_environment(monkeypatch, variable, offline):
    for version in ("1.0.0", "2.0.0"):
        release("app/tools", "app", version, files={"app.py": b"def main(): pass"})
    Path("app/pyproject.toml").write_text(PYPROJECT)
    Path("app/tools/backend.py").write_text(BACKEND)
    Path("r.yaml").write_text("runtime: {pip: onnxruntime}\nbundle: {project: app, entry: 'app:main'}")
    (plan,) = make_plans(load_recipe("r.yaml"), BuildOptions())

    for version in ("1.0.0", "2.0.0"):
        monkeypatch.setenv(variable, version)
        built = build_project(Fetcher(Store(), offline=offline), plan.bundle, plan.bundle.options.project)
        assert built.settings.version == version
