"""Recipes, locks and manifests that were written by a release. None of these files may ever need a change."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support.manifests import reopened

from ortbuild.errors import BadInput

STORED = Path(__file__).parents[1] / "data" / "format-1"
pytestmark = [
    pytest.mark.needs("linux", "debian"),
    pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the locks pin this machine's tools for Python 3.11"),
]


@pytest.mark.parametrize("lock", sorted(STORED.rglob("*.lock")), ids=lambda lock: f"{lock.parent.name}/{lock.stem}")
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
        "with-keys/app",
        "with-keys/defines",
        "with-keys/wheel",
        pytest.param("cross", marks=[pytest.mark.heavy, pytest.mark.needs("qemu-arm")]),
    ],
)
def test_each_lock_has_every_input_under_the_key_that_is_asked_for(cli, name):
    _assert_fetches(cli, name)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["cuda-app", "cuda-compile"])
def test_each_cuda_lock_has_every_input_under_the_key_that_is_asked_for(cli, name, own_cache):
    _assert_fetches(cli, name)


@pytest.mark.parametrize("name", ["app", "with-keys/app", "with-keys/defines"])
def test_locking_again_writes_the_new_format_and_keeps_every_pin(cli, name):
    for suffix in (".yaml", ".lock"):
        shutil.copy(STORED / f"{name}{suffix}", f"r{suffix}")
    old = yaml.safe_load(Path("r.lock").read_bytes())

    cli("lock", "r.yaml", expect=0)
    new = yaml.safe_load(Path("r.lock").read_bytes())
    assert (old["format_version"], new["format_version"]) == (1, 2)
    assert {key: new["inputs"].get(key) for key in old["inputs"]} == old["inputs"]
    cli("build", "r.yaml", "--locked", "--dry-run", expect=0)


@pytest.mark.parametrize(
    ("name", "setting", "reason"),
    [
        ("app", "python=3.12", "Its fingerprint changed"),
        ("with-keys/app", "python=3.12", "`python` changed"),
        ("with-keys/defines", "python=3.12", "now. `python` changed"),
        ("with-keys/defines", "runtime.source.defines.onnxruntime_USE_MIMALLOC=ON", "`runtime.source.defines` changed"),
    ],
)
def test_an_edit_still_makes_it_stale(cli, name, setting, reason):
    assert reason in cli("build", STORED / f"{name}.yaml", "--locked", "--dry-run", "--set", setting, expect=2).err


def test_a_lock_of_a_later_format_is_refused_by_its_number(cli):
    shutil.copy(STORED / "app.yaml", "r.yaml")
    Path("r.lock").write_text("format_version: 3\nsomething: new\n")
    (error,) = cli("lock", "r.yaml", "--json", expect=2).json["errors"]
    assert error["message"].endswith("r.lock has format 3, and this ortbuild reads formats up to 2.")
    assert error["fix"] == "Upgrade ortbuild."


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
    assert _holds(reopened(file.parent), json.loads(file.read_bytes()) | {"format_version": 2})


def test_an_older_manifest_gains_what_it_only_said_in_words():
    manifest = json.loads((STORED / "bundle/manifest.json").read_bytes())
    proof = manifest["verification"][0]
    manifest["verification"] = [proof | {"model": name} for name in ("m.onnx", "launcher", "import rembg", "dpkg")]
    finding = {"code": "glibc-too-new", "severity": "error", "path": "a.so", "fix": ""}
    manifest["findings"] = [finding | {"message": text} for text in ("Too new. Symbols: dlopen.", "Too new.")]
    Path("manifest.json").write_text(json.dumps(manifest))

    opened = reopened(Path())
    assert [proof["kind"] for proof in opened["verification"]] == ["model", "app", "import", "package"]
    assert [finding["details"] for finding in opened["findings"]] == ["Symbols: dlopen.", ""]


def test_a_manifest_of_a_later_format_is_refused_by_its_number():
    Path("manifest.json").write_text('{"format_version": 3, "something": "new"}')
    with pytest.raises(BadInput, match=r"has format 3, .* up to 2\.\nUpgrade ortbuild"):
        reopened(Path())
