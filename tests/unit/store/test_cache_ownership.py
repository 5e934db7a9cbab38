"""The cache folder may be any folder. Only what ortbuild wrote there is ever deleted."""

import hashlib
import itertools
import stat
from pathlib import Path

import pytest
from support.folders import read_files, write_files
from support.kills import killed_at

from ortbuild.files import remove
from ortbuild.store import Store
from ortbuild.store.areas import AREAS
from ortbuild.store.failed import keep_failed

KEY = "0123456789abcdef"
FAILED = "failed/app-host-20260101-0123456789ab"
USER_FILES = {
    **{f"{area}/notes.txt": "mine" for area in AREAS},
    **{f"{area}/v1/fw.bin": "mine" for area in AREAS},
    "scratch/poetry.lock": "mine",
    "scratch/202601011200/run.log": "mine",
    "trees/oak/content/leaf.txt": "mine",
    "failed/run-20260101-202601011200/core": "mine",
    "ccache/ccache.conf": "max_size = 50G",
}
ONE_OF_EACH_KIND = {
    "locks/preexisting.json": "[]",
    f"blobs/{hashlib.sha256(b'blob').hexdigest()}": "blob",
    f"partial/{KEY}": "half",
    f"resolved/{KEY}.json": "[]",
    f"resolved/built-{KEY}.json": "[]",
    f"trees/wheel-{KEY}/content/file": "unpacked",
    f"trees/wheel-{KEY}/complete": "{}",
    f"trees/env-{KEY}/content/file": "half made",
    f"builds/1.23.2-{KEY}/src/main.c": "source",
    f"builds/1.23.2-{KEY}/build/Release/main.o": "object",
    f"builds/1.23.2-{KEY}/build.log": "log",
    "scratch/0123456789ab.lock": "",
    "scratch/0123456789ab/file": "of a killed build",
    "ccache/0/0/00bonec55vselvdpeg4m91g6nvftppoR": "object",
    "ccache/0/stats": "0",
    f"ccache/ortbuild/{KEY}.json": "{}",
    "indexes/uv/CACHEDIR.TAG": "tag",
}


def files_in_areas(cache):
    return {name: text for name, text in read_files(cache).items() if not name.startswith("locks/")}


def use(store):
    store.sweep()
    store.tree(f"wheel-{KEY}", lambda folder: write_files(folder, {"file": "unpacked"}))
    with store.scratch() as scratch:
        write_files(scratch, {"download": "blob", "out/app/start.py": "app"})
        store.adopt(scratch / "download")
        keep_failed(scratch / "out", store.root / FAILED, report="{}", log_text="log")


@pytest.mark.parametrize("user_came_first", [True, False])
def test_the_users_files_outlive_a_build_and_a_clear(cli, own_cache, user_came_first):
    if not user_came_first:
        use(Store())
        cli("cache", "clear", expect=0)
    write_files(own_cache, USER_FILES)

    use(Store())
    result = cli("cache", "clear", "--json", expect=0).json

    assert files_in_areas(own_cache) == USER_FILES
    assert result["freed"] > 0
    assert result["size"] == 0
    assert str(own_cache / "builds" / "v1") in result["kept"]


def test_another_programs_cache_is_kept_though_its_names_are_like_ours(cli, own_cache):
    theirs = {
        f"blobs/{hashlib.sha256(b'model').hexdigest()}": "model",
        "ccache/0/0/00bonec55vselvdpeg4m91g6nvftppoR": "object",
        "indexes/conda/channel.json": "{}",
    }
    write_files(own_cache, theirs)

    use(Store())
    assert "never removed" in cli("cache", "clear", expect=0).out
    assert files_in_areas(own_cache) == theirs


def test_showing_the_cache_writes_nothing(cli, monkeypatch):
    monkeypatch.setenv("ORTBUILD_CACHE_DIR", ".")
    assert cli("cache", "--json", expect=0).json["size"] == 0
    assert list(Path().iterdir()) == []


def test_every_kind_of_entry_is_cleared(cli, own_cache):
    write_files(own_cache, ONE_OF_EACH_KIND)
    freed = sum(len(text) for text in files_in_areas(own_cache).values())
    result = cli("cache", "clear", "--json", expect=0).json

    assert files_in_areas(own_cache) == {}
    assert result["freed"] == freed
    assert result["kept"] == []


def test_of_a_cache_without_its_record_only_our_compiler_cache_is_cleared(cli, own_cache):
    write_files(own_cache, ONE_OF_EACH_KIND)
    (own_cache / "locks/preexisting.json").unlink()
    others = {name: text for name, text in files_in_areas(own_cache).items() if not name.startswith("ccache/")}

    cli("cache", "clear", expect=0)

    assert files_in_areas(own_cache) == others


@pytest.mark.parametrize(
    "folder", [FAILED, f"{FAILED}/app", f"trees/wheel-{KEY}", f"builds/1.23.2-{KEY}", "ccache/0/0", "ccache/ortbuild"]
)
def test_a_file_added_to_an_entry_is_kept(cli, own_cache, folder):
    write_files(own_cache, ONE_OF_EACH_KIND)
    use(Store())
    write_files(own_cache, {f"{folder}/fix.patch": "mine"})

    cli("cache", "clear", expect=0)
    cli("cache", "clear", expect=0)

    assert files_in_areas(own_cache)[f"{folder}/fix.patch"] == "mine"


def test_of_a_failed_output_only_what_is_unchanged_goes(cli, own_cache):
    use(Store())
    mine = {f"{FAILED}/app/start.py": "edited", f"{FAILED}/notes.txt": "mine"}
    write_files(own_cache, mine)

    cli("cache", "clear", expect=0)

    assert files_in_areas(own_cache) == mine


@pytest.mark.needs("linux")
def test_nothing_is_deleted_through_a_link(cli, own_cache):
    mine = {"content/file": "mine", "complete": "mine", "src/main.c": "mine", "stats": "mine"}
    elsewhere = write_files("elsewhere", mine).absolute()
    use(Store())
    links = [f"trees/env-{KEY}", f"builds/1.23.2-{KEY}", "ccache/0", "indexes/uv", "scratch/0123456789ab", "partial"]
    for name in (*links, f"trees/wheel-{KEY}/content/link", f"{FAILED}/app/link"):
        (own_cache / name).parent.mkdir(exist_ok=True)
        (own_cache / name).symlink_to(elsewhere)

    Store().sweep()
    cli("cache", "clear", expect=0)
    assert all((own_cache / name).is_symlink() for name in links)
    Store().tree(f"env-{KEY}", lambda folder: write_files(folder, {"file": "ours"}))

    assert read_files(elsewhere) == mine


@pytest.mark.needs("linux")
def test_each_area_may_be_a_link_to_another_disk(cli, own_cache, other_disk):
    own_cache.mkdir()
    for area in ("blobs", "trees", "failed"):
        (own_cache / area).symlink_to(write_files(other_disk / area, {"notes.txt": "mine"}))

    use(Store())
    assert (other_disk / FAILED / "ortbuild.log").read_text() == "log"
    cli("cache", "clear", expect=0)

    assert set(read_files(other_disk)) == {"blobs/notes.txt", "trees/notes.txt", "failed/notes.txt"}


@pytest.mark.needs("linux")
def test_a_prune_that_is_killed_at_any_step_is_finished_by_the_next(own_cache):
    for step in itertools.count():
        use(Store())
        was_killed = killed_at(step, lambda: Store().prune(0))

        Store().prune(0)
        assert files_in_areas(own_cache) == {}, step
        if not was_killed:
            break


def test_sizes_are_measured_while_files_vanish(cli, own_cache, monkeypatch):
    list_folder = Path.iterdir

    def list_and_delete(folder):
        entries = list(list_folder(folder))
        if folder.name == "job":
            for entry in entries:
                remove(entry)
        return iter(entries)

    with Store().scratch() as scratch:
        write_files(scratch, {"stays": "123", "job/file": "gone", "job/folder/file": "gone"})
        monkeypatch.setattr(Path, "iterdir", list_and_delete)
        assert cli("cache", "--json", expect=0).json["areas"]["scratch"] == len("123")


@pytest.mark.needs("linux")
def test_removing_a_read_only_folder_leaves_the_mode_of_a_hard_linked_file():
    model = write_files(".", {"model.onnx": "mine"}) / "model.onnx"
    model.chmod(0o644)
    Path("job").mkdir()
    Path("job/model.onnx").hardlink_to(model)
    Path("job").chmod(0o555)

    remove(Path("job"))

    assert not Path("job").exists()
    assert stat.S_IMODE(model.stat().st_mode) == 0o644
