"""Every kind of recipe builds with no network, and gives the same bytes."""

from pathlib import Path

import pytest
from support.machine import output_of
from support.releases import assert_the_same_in_an_air_gap
from support.wheels import ORT

pytestmark = pytest.mark.needs("linux", "namespaces", "debian")


def heavy(recipe, *needs):
    return pytest.param(recipe, marks=[pytest.mark.heavy, pytest.mark.needs(*needs)])


@pytest.mark.parametrize(
    "recipe",
    [
        heavy("extends: linux-bundle\noutputs: wheel"),
        heavy("extends: rpi4-bundle\nbundle: {format: tar.gz, python: system}", "qemu-aarch64"),
        heavy("extends: windows-bundle\noutputs: wheel\nbundle: {format: zip}", "wine"),
        heavy("extends: pyinstaller-bundle", "objdump"),
        pytest.param(
            "extends: pyinstaller-bundle\ntarget: windows-x64\nbundle: {format: onefile}",
            marks=[pytest.mark.slow, pytest.mark.needs("wine")],
        ),
    ],
    ids=["wheel and folder", "tar for a Pi", "wheel and zip for Windows", "PyInstaller", "onefile for Windows"],
)
def test_an_assembly(cli, recipe):
    assert_the_same_in_an_air_gap(cli, recipe)


@pytest.mark.heavy
@pytest.mark.needs("g++", "git", "patch")
def test_a_source_build_from_git(cli, project):
    git = ["git", "-C", project.tree, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init", "add .", "commit -m one", "tag release"):
        output_of(*git, *words.split())
    assert_the_same_in_an_air_gap(cli, f"runtime: {{source: {{git: '{project.tree.as_uri()}', ref: release}}}}")


def test_a_missing_input_and_a_stale_lock_are_named(cli, monkeypatch):
    Path("r.yaml").write_text(f"runtime: {{pip: {ORT}}}")
    cli("lock", "r.yaml", expect=0)
    monkeypatch.setenv("ORTBUILD_CACHE_DIR", str(Path("empty").absolute()))
    error = cli("build", "r.yaml", "--locked", "--offline", expect=3).err
    assert ("onnxruntime-1.23.2-" in error, "ortbuild fetch" in error) == (True, True)
    assert "r.lock is stale" in cli("build", "r.yaml", "--locked", "--offline", "--set=python=3.13", expect=2).err
