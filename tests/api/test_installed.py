"""The package as users get it, away from this checkout."""

import shutil
from pathlib import Path

import pytest
import uv
from support.machine import output_of

from ortbuild.inputs.network.settings import uv_settings
from ortbuild.store import Store

pytestmark = pytest.mark.needs("linux", "git")
PROJECT = Path(__file__).parents[2]


@pytest.mark.heavy
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_ortbuild_builds_its_shipped_recipes(venv, monkeypatch, tmp_path, origin):
    for name in ("ortbuild", "recipes", "examples", "docker", "ci"):
        shutil.copytree(PROJECT / name, Path("copy", name), ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, "copy")
    for name, value in uv_settings(Store().area("indexes") / "uv")[1].items():
        monkeypatch.setenv(name, value)
    if origin == "wheel":
        output_of(uv.find_uv_bin(), "build", "copy", "--out-dir", "built")  # by way of the sdist
        package = next(Path("built").glob("*.whl"))
    else:
        for words in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m copy"):
            output_of("git", "-C", "copy", *words.split())
        package = f"git+{(tmp_path / 'copy').as_uri()}"
    python = venv()
    output_of(uv.find_uv_bin(), "pip", "install", "--python", python, package)
    shutil.rmtree("copy")
    ortbuild = python.with_name("ortbuild")
    assert "passed (native)" in output_of(ortbuild, "build", "cpu-wheel")
    assert "bundle classify" in output_of(ortbuild, "build", "cpu-source-debian", "rpi4-bundle", "--dry-run")
    assert "the image jetson, built from" in output_of(ortbuild, "build", "jetson-trt", "--dry-run")
    assert "ortbuild.yml" in output_of(ortbuild, "init", "--github", "acme/ortbuild@v1")
    assert not list(python.parents[1].glob("lib/*/site-packages/onnxruntime*"))
