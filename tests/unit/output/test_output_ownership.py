"""A build replaces its own earlier output, and no file of the user's is lost, whatever happens meanwhile."""

import itertools
import json
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from support.folders import names_in, read_files, write_files
from support.kills import killed_at

from ortbuild.errors import BadInput
from ortbuild.models.sample import write_sample
from ortbuild.output.manifest import describe, read_manifest, write_manifest
from ortbuild.output.publish import check_replaceable, publish
from ortbuild.output.written import require_unchanged, seal
from ortbuild.results import Output, Report
from ortbuild.store import Store

pytestmark = [pytest.mark.usefixtures("own_cache"), pytest.mark.needs("linux")]
OUTPUT = Path("dist/r/host")
REPORTS = {"SHA256SUMS", "manifest.json", "sbom.cdx.json", "THIRD_PARTY_LICENSES.txt", "report.html"}


def write_output(folder, version):
    """A small output with a wheel and an app, not sealed yet."""
    wheel = f"demo-{version}.whl"
    write_files(folder, {wheel: version, "app/main.py": version, "app/lib/liba.so.1": "library"})
    (folder / "app/lib/liba.so").symlink_to("liba.so.1")
    (folder / "app/empty").mkdir()

    artifacts = describe(folder, {wheel: "wheel", "app": "bundle"})
    write_manifest(Output("r", "host", folder, artifacts, Report()), folder)
    page = f"<!DOCTYPE html>\n<html>What was proven, and how: {version}</html>\n"
    write_files(folder, {"sbom.cdx.json": version, "THIRD_PARTY_LICENSES.txt": version, "report.html": page})
    return folder


def build(version, folder=OUTPUT, store=None):
    store = store or Store()
    with store.scratch() as scratch:
        check_replaceable(folder)
        publish(store, write_output(scratch / "out", version), folder)


def version_in(folder, *others):
    """Return the output's version, once it is seen to be whole and to hold nothing else but `others`."""
    files = read_files(folder)
    version = files["app/main.py"]
    app_files = {"app/main.py", "app/lib/liba.so", "app/lib/liba.so.1"}
    assert set(files) == {f"demo-{version}.whl", *app_files, *REPORTS, *others}
    assert files["sbom.cdx.json"] == version
    return version


def set_aside():
    (folder,) = Path("dist/r").glob(".host.*.kept")
    return read_files(folder)


def test_an_earlier_output_is_replaced_without_a_word(caplog):
    build("1")
    write_files(OUTPUT, {"app/__pycache__/main.cpython-311.pyc": "from a run", ".DS_Store": "from a look"})

    build("2")

    assert version_in(OUTPUT) == "2"
    assert names_in("dist/r") == ["host"]
    assert caplog.messages == []


def test_a_copy_of_an_output_is_known_without_its_cache():
    build("1", Path("first"))
    shutil.copytree("first", OUTPUT, symlinks=True, copy_function=shutil.copyfile)

    build("2", store=Store(Path("other cache")))

    assert version_in(OUTPUT) == "2"
    assert names_in("dist/r") == ["host"]


@pytest.mark.parametrize(
    "manifest", ['{"name": "My app"}', '{"format_version": 1, "artifacts": []}', '{"artifacts": [1]}', "[]", "", "null"]
)
def test_a_folder_with_another_programs_manifest_is_refused(manifest):
    site = {"manifest.json": manifest, "index.html": "mine", "report.html": "{}"}
    write_files(OUTPUT, site)

    with pytest.raises(BadInput, match=r"did not put there: .*index\.html"):
        build("1")
    assert read_files(OUTPUT) == site


def test_an_output_without_a_seal_is_refused_with_the_next_step():
    before = read_files(write_output(OUTPUT, "1"))

    with pytest.raises(BadInput, match=r"(?s)cannot be told from yours.*delete the folder"):
        build("2")
    assert read_files(OUTPUT) == before


def test_a_link_in_a_folder_artifact_is_a_change_only_if_it_leads_outside():
    build("1")
    _wheel, app = read_manifest(OUTPUT).artifacts
    require_unchanged(OUTPUT, app)

    (OUTPUT / "app/outside").symlink_to("../demo-1.whl")
    with pytest.raises(BadInput, match="differs from its manifest"):
        require_unchanged(OUTPUT, app)


def test_files_that_appear_during_the_build_are_refused_too():
    check_replaceable(OUTPUT)
    write_files(OUTPUT, {"thesis.tex": "mine"})

    with pytest.raises(BadInput, match="did not put there"):
        publish(Store(), write_output(Path("finished"), "1"), OUTPUT)
    assert read_files(OUTPUT) == {"thesis.tex": "mine"}


def test_files_added_beside_the_artifacts_stay_and_are_named(caplog):
    build("1")
    write_files(OUTPUT, {"demo-1.whl.sig": "signature", "notes/todo.txt": "mine"})

    build("2")
    build("3")

    assert version_in(OUTPUT, "demo-1.whl.sig", "notes/todo.txt") == "3"
    assert names_in("dist/r") == ["host"]
    assert "demo-1.whl.sig" in caplog.text


@pytest.mark.parametrize("name", ["demo-1.whl", "app/main.py", "app/settings.ini", *sorted(REPORTS)])
def test_a_file_that_was_edited_or_added_to_an_artifact_is_set_aside_and_named(name, caplog):
    build("1")
    with (OUTPUT / name).open("a") as file:
        file.write("\n")
    edited = (OUTPUT / name).read_text()

    build("2")

    assert version_in(OUTPUT) == "2"
    assert set_aside()[name] == edited
    assert name in caplog.text


def test_a_signed_app_is_kept_even_if_its_checksums_were_renewed():
    build("1")
    write_files(OUTPUT, {"app/main.py": "signed", "demo-1.whl": "signed"})
    describe(OUTPUT, {"demo-1.whl": "wheel", "app": "bundle"})

    build("2")

    assert set_aside()["app/main.py"] == "signed"
    assert set_aside()["demo-1.whl"] == "signed"


def test_a_file_of_the_users_makes_way_for_a_new_artifact_of_its_name():
    build("1")
    write_files(OUTPUT, {"demo-2.whl": "mine"})

    build("2")

    assert set_aside() == {"demo-2.whl": "mine"}


@pytest.mark.parametrize("name", ["app", "app/lib"])
def test_nothing_is_deleted_through_a_link_in_an_output(name):
    build("1")
    moved = (OUTPUT / name).rename("moved").absolute()
    (OUTPUT / name).symlink_to(moved)
    before = read_files(moved)

    build("2")

    assert read_files(moved) == before
    assert set_aside() == {name: f"-> {moved}"}


@pytest.mark.parametrize("link", ["dist", "dist/r", "dist/r/host"])
def test_the_output_goes_where_a_link_points(link, other_disk):
    (other_disk / "outputs").mkdir(mode=0o750)
    Path(link).parent.mkdir(parents=True, exist_ok=True)
    Path(link).symlink_to(other_disk / "outputs")

    build("1")
    build("2")

    assert Path(link).is_symlink()
    assert version_in(OUTPUT) == "2"
    assert names_in(other_disk) == ["outputs"]
    assert stat.S_IMODE(Path(link).stat().st_mode) == 0o750


@pytest.mark.parametrize("target", ["unplugged", "unplugged/outputs", "host"])
def test_a_link_that_leads_nowhere_is_refused(target):
    OUTPUT.parent.mkdir(parents=True)
    OUTPUT.symlink_to(target)

    with pytest.raises(BadInput, match="which is not there"):
        build("1")
    assert names_in("dist/r") == ["host"]


def test_the_working_directory_is_filled_in_place(monkeypatch):
    build("1")
    monkeypatch.chdir(OUTPUT)
    write_files(".", {"notes.txt": "mine"})

    build("2", Path())

    assert version_in(Path(), "notes.txt") == "2"


@pytest.mark.needs("namespaces")
@pytest.mark.parametrize("mount", ["-t tmpfs disk", "--bind volume"])
def test_a_mount_point_is_filled_in_place(mount):
    OUTPUT.mkdir(parents=True)
    Path("volume").mkdir()
    code = "from test_output_ownership import *; build('1'); build('2'); print(version_in(OUTPUT))"
    script = f'mount {mount} {OUTPUT} && mkdir {OUTPUT}/lost+found && "$0" -c "$1"'
    tests = Path(__file__).parent
    search_path = os.pathsep.join([str(tests), str(tests.parents[1]), *sys.path])

    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable, code]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": search_path}, capture_output=True, text=True)

    assert result.stdout == "2\n", result.stderr


def next_command_with_the_same_cache(folder):
    with Store().scratch():
        pass


def next_build_with_another_cache(folder):
    check_replaceable(folder)


@pytest.mark.parametrize("next_command", [next_command_with_the_same_cache, next_build_with_another_cache])
@pytest.mark.parametrize("place", ["plain", "linked to another disk", "in place"])
def test_a_kill_at_any_step_leaves_the_old_output_or_the_new_one(place, next_command, other_disk, monkeypatch):
    home = Path.cwd()
    versions = set()
    for step in itertools.count():
        folder = home / str(step) / "host"
        real_folder = other_disk / str(step) / "host" if place == "linked to another disk" else folder
        real_folder.mkdir(parents=True)
        if real_folder != folder:
            folder.parent.mkdir()
            folder.symlink_to(real_folder)
        if place == "in place":
            monkeypatch.chdir(folder)
        build("1", folder)
        write_files(folder, {"signature": "mine"})
        finished = write_output(home / f"finished-{step}", "2")

        was_killed = killed_at(step, partial(publish, Store(), finished, folder))
        next_command(folder)

        versions.add(version_in(folder, "signature"))
        assert names_in(real_folder.parent) == ["host"], step
        if not was_killed:
            break
    assert versions == {"1", "2"}


def test_a_swap_that_stopped_between_its_renames_is_put_right():
    seal(write_output(Path("dist/r/.host.0123456789abcdef.previous"), "1"))
    write_output(Path("dist/r/.host.0123456789abcdef.incoming"), "2")

    check_replaceable(OUTPUT)

    assert version_in(OUTPUT) == "1"
    assert names_in("dist/r") == ["host"]


def test_builds_with_different_caches_take_turns(caplog):
    def build_often(number):
        for _ in range(5):
            build(str(number), store=Store(Path(f"cache-{number}")))

    with ThreadPoolExecutor() as pool:
        list(pool.map(build_often, range(4)))

    assert version_in(OUTPUT) in "0123"
    assert names_in("dist/r") == ["host"]


def test_no_file_name_ends_the_comment_in_the_report():
    finished = write_output(Path("finished"), "1")
    (finished / "app" / "--><script>").symlink_to("main.py")
    publish(Store(), finished, OUTPUT)
    page = (OUTPUT / "report.html").read_text()

    assert page.count("-->") == 1
    assert "<script" not in page


@pytest.mark.parametrize("key", ["lib_paths", "models"])
def test_an_input_in_the_output_folder_is_refused(cli, key):
    build("1")
    model = write_sample(OUTPUT)
    recipe = {"runtime": {"pip": "onnxruntime==1.23.2"}, key: str(model if key == "models" else OUTPUT / "app/lib")}
    Path("r.yaml").write_text(json.dumps(recipe))

    assert "lies in the folder that it replaces" in cli("build", "r.yaml", "--offline", expect=2).err
