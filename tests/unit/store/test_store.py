import hashlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ortbuild.store import Store

DIE_WHILE_FILLING = """
import os
from ortbuild.store import Store

def fill(folder):
    (folder / "half").touch()
    os._exit(9)

Store().tree("key", fill)
"""


@pytest.fixture
def store(own_cache):
    return Store()


def add_blob(store, content):
    file = store.area("partial") / "file"
    file.write_bytes(content)
    return store.adopt(file)


def test_a_blob_is_found_by_hash_and_dropped_when_damaged(store):
    blob = add_blob(store, b"content")
    sha256 = hashlib.sha256(b"content").hexdigest()
    assert store.blob(sha256) == blob

    blob.write_bytes(b"c0ntent")
    assert store.blob(sha256) is None
    assert not blob.exists()


def test_a_tree_is_made_once_however_many_ask_at_once(store):
    calls = []

    def fill(folder):
        calls.append(folder)
        time.sleep(0.2)
        (folder / "last").write_text("whole")

    def read_tree():
        folder = Store().tree("key", fill)
        return (folder / "last").read_text()

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read_tree) for _ in range(4)]

    assert [reader.result() for reader in readers] == ["whole"] * 4
    assert len(calls) == 1


def test_a_tree_whose_maker_was_killed_is_made_again(store):
    assert subprocess.run([sys.executable, "-c", DIE_WHILE_FILLING]).returncode == 9

    tree = store.tree("key", lambda folder: (folder / "whole").touch())

    assert [file.name for file in tree.iterdir()] == ["whole"]


@pytest.mark.parametrize(
    ("change", "is_made_again"),
    [
        pytest.param(lambda file: os.utime(file, (0, 0)), False, id="only the time"),
        pytest.param(lambda file: file.write_text("other content"), True, id="the content"),
        pytest.param(lambda file: file.unlink(), True, id="deleted"),
    ],
)
def test_a_tree_is_made_again_only_if_a_file_is_damaged(store, change, is_made_again):
    calls = []

    def fill(folder):
        calls.append(folder)
        (folder / "file").write_text("content")

    change(store.tree("key", fill) / "file")
    calls.clear()
    tree = Store().tree("key", fill)

    assert (tree / "file").read_text() == "content"
    assert bool(calls) == is_made_again


def test_prune_removes_only_what_is_old_and_is_ours(cli, store):
    old = add_blob(store, b"old")
    new = add_blob(store, b"newer")
    os.utime(old, (0, 0))
    (store.root / "notes.txt").write_text("mine")

    result = cli("cache", "prune", "--json", expect=0).json
    assert result["freed"] == len(b"old")
    assert result["areas"]["blobs"] == len(b"newer")
    assert new.exists()

    assert cli("cache", "clear", "--json", expect=0).json["size"] == 0
    assert (store.root / "notes.txt").exists()


def test_a_store_in_use_is_not_pruned(cli, store):
    blob = add_blob(store, b"needed")
    with store.scratch():
        assert "Another ortbuild is using" in cli("cache", "clear", expect=3).err
    assert blob.exists()
