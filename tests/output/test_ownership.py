"""Real builds among the user's own files."""

import shutil
from pathlib import Path

import pytest
from support.folders import read_files, write_files
from support.stand_in import workspace_in

from ortbuild.output.manifest import read_manifest
from ortbuild.pipeline import run
from ortbuild.store import Store, areas

pytestmark = pytest.mark.needs("linux", "g++", "patch")
OUTPUT = Path("dist/r/host")


def test_a_source_build_loses_no_file_and_leaves_only_what_a_prune_knows(cli, project):
    recipe = project.recipe()
    workspace = workspace_in(cli("build", recipe, expect=0).err)

    # A new kind of file in the cache needs a rule in `areas`, or it is never pruned.
    for area in ("blobs", "resolved", "indexes"):
        assert areas.sort_out(Store().root, area).foreign == []
    assert workspace in areas.sort_out(Store().root, "builds").ours
    copy = shutil.copytree(workspace, Path("builds", workspace.name), symlinks=True)
    areas.discard(Path(), copy)
    assert not copy.exists()

    wheel = next(OUTPUT.glob("*.whl"))
    write_files(OUTPUT, {wheel.name: "signed", "SHA256SUMS.asc": "signature"})
    log = cli("build", recipe, expect=0).err
    (kept,) = OUTPUT.parent.glob(".host.*.kept")
    assert read_files(kept) == {wheel.name: "signed"}
    assert (OUTPUT / "SHA256SUMS.asc").read_text() == "signature"
    assert "SHA256SUMS.asc" in log
    assert str(kept / wheel.name) in log

    checkout = write_files("checkout", {"unpushed.c": "mine"}).absolute()
    shutil.rmtree(workspace / "src")
    (workspace / "src").symlink_to(checkout)
    shutil.rmtree("dist")
    try:
        assert "is a link" in cli("build", recipe, expect=2).err
    finally:
        shutil.rmtree(workspace)
    assert read_files(checkout) == {"unpushed.c": "mine"}


@pytest.mark.heavy
def test_another_builds_output_is_not_taken_for_this_ones(cli, project, monkeypatch):
    recipe = project.recipe()
    build_plan = run.build_plan

    def build_and_be_overtaken(*arguments):
        output = build_plan(*arguments)
        monkeypatch.setattr(run, "build_plan", build_plan)
        manifest = OUTPUT / "manifest.json"
        manifest.write_text(manifest.read_text().replace(output.artifacts[0].path, "other.whl"))
        return output

    monkeypatch.setattr(run, "build_plan", build_and_be_overtaken)
    cli("build", recipe, expect=0)
    cli("build", recipe, expect=0)

    assert read_manifest(OUTPUT).artifacts[0].path != "other.whl"
