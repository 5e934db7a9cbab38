"""Recipes, locks and manifests that were written by a release. None of these files may ever need a change."""

import json
import sys
from pathlib import Path

import pytest
from support.manifests import reopened

STORED = Path(__file__).parents[1] / "data" / "format-1"
pytestmark = [
    pytest.mark.needs("linux", "debian"),
    pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the locks pin this machine's tools for Python 3.11"),
]


@pytest.mark.parametrize("lock", sorted(STORED.glob("*.lock")), ids=lambda lock: lock.stem)
def test_each_lock_is_current(cli, lock):
    plans = cli("build", lock.with_suffix(".yaml"), "--locked", "--dry-run", "--json", expect=0).json["plans"]
    assert all(plan["locked"] for plan in plans)


@pytest.mark.parametrize(
    "name",
    [
        "app",
        "wheel",
        "frozen",
        "source",
        pytest.param("cross", marks=[pytest.mark.heavy, pytest.mark.needs("qemu-arm")]),
    ],
)
def test_each_lock_has_every_input_under_the_key_that_is_asked_for(cli, name):
    _assert_fetches(cli, name)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["cuda-app", "cuda-compile"])
def test_each_cuda_lock_has_every_input_under_the_key_that_is_asked_for(cli, name, own_cache):
    _assert_fetches(cli, name)


def _assert_fetches(cli, name):
    (fetched,) = cli("fetch", STORED / f"{name}.yaml", "--locked", "--json", expect=0).json["fetched"]
    assert fetched["inputs"] > 0


def _holds(new, old):
    """Whether `new` has all that `old` has."""
    if isinstance(old, dict):
        return all(key in new and _holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(_holds, new, old))
    return new == old


@pytest.mark.parametrize("file", sorted(STORED.glob("*/manifest.json")), ids=lambda file: file.parent.name)
def test_each_manifest_opens_whole(file):
    assert _holds(reopened(file.parent), json.loads(file.read_bytes()))
