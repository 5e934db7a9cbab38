"""After an edit, a lock's pins move only as far as they must."""

import json
from pathlib import Path

import pytest
import yaml
from support.machine import output_of
from support.server import index_of, serving
from support.wheelhouse import release, use_only

from ortbuild import load_recipe, targets
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.git import fetch_git
from ortbuild.inputs.pins import EarlierPins
from ortbuild.inputs.wheels.fetch import fetch_wheels
from ortbuild.pipeline.fetch import fetch_plan
from ortbuild.pipeline.lockfile import fetcher_for
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.store import Store

pytestmark = pytest.mark.skipif(targets.host().system != "linux-x86_64", reason="the keys name this system")
RECIPE = "runtime: {pip: onnxruntime}\noutputs: []\nbundle: {entry: main.py, python: system, requirements: needs.txt}"
MODULE = {"onnxruntime/capi/onnxruntime_pybind11_state.so": b""}
EEL = "./eel-1.0-py3-none-any.whl"


def release_all(version, runtime):
    release("wheels", "onnxruntime", runtime, ["numpy"], files=MODULE)
    release("wheels", "hive", version, [f"bee>={version}"])
    for name in ("numpy", "ant", "bee"):
        release("wheels", name, version)


@pytest.fixture(autouse=True)
def wheelhouse(own_cache, monkeypatch):
    use_only(Path("wheels").absolute(), monkeypatch)
    release_all("1.0", runtime="1.26.0")


@pytest.fixture
def locked(cli):
    """A lock, after which everything has had a new release."""
    release(".", "eel", "1.0")
    Path("main.py").write_text("import numpy")
    Path("needs.txt").write_text(f"ant\nbee\nhive\n{EEL}")
    Path("r.yaml").write_text(RECIPE)
    cli("lock", "r.yaml", expect=0)
    release_all("2.0", runtime="1.28.0")


@pytest.fixture
def relock(cli, locked):
    def run(*options):
        (lock,) = cli("lock", "r.yaml", "--json", *options, expect=0).json["locks"]
        return {move["name"]: (move["old"], move["new"]) for move in lock["moved_pins"]}

    return run


def test_without_an_edit_nothing_moves_until_it_is_upgraded(relock, cli):
    text = Path("r.lock").read_text()
    assert (relock(), Path("r.lock").read_text()) == ({}, text)
    assert "Did you mean `hive`" in cli("lock", "r.yaml", "--upgrade-package=hiv", expect=2).err

    assert relock("--upgrade-package=HIVE") == {"hive": ("1.0", "2.0"), "bee": ("1.0", "2.0")}
    assert set(relock("--upgrade")) == {"ant", "numpy", "onnxruntime"}
    assert "1.26.0" not in Path("r.lock").read_text()


def test_an_edit_moves_only_what_it_forces(relock, cli):
    Path("needs.txt").write_text(f"hive>1\n{EEL}")
    assert relock() == {"hive": ("1.0", "2.0"), "bee": ("1.0", "2.0"), "ant": ("1.0", None)}

    release(".", "eel", "1.0", files={"eel.py": b"rebuilt"})
    heading, row, _total = cli("lock", "r.yaml", expect=0).out.splitlines()
    assert (heading.startswith("Moved in app packages"), row.split()[:2]) == (True, ["eel", "1.0"])
    cli("fetch", "r.yaml", "--locked", expect=0)


def test_a_build_keeps_the_pins_of_a_stale_lock(locked):
    Path("needs.txt").write_text(f"ant>1\nbee\nhive\n{EEL}")
    recipe = load_recipe("r.yaml")
    fetcher = fetcher_for(recipe, Store(), locked=False, offline=False)
    ((inputs, (*_, bundle)),) = fetch_plan(fetcher, make_plans(recipe, BuildOptions())[0]).builds
    versions = {wheel.project: str(wheel.version) for wheel in bundle.inputs.packages}
    assert (inputs.version, versions.pop("ant"), set(versions.values())) == ("1.26.0", "2.0", {"1.0"})
    assert [move["name"] for move in fetcher.earlier.moves(fetcher.used)] == ["ant"]


def test_an_edit_keeps_other_machines_entries_and_drops_what_is_no_longer_needed(relock):
    lock = yaml.safe_load(Path("r.lock").read_text())
    (own,) = [key for key in lock["inputs"] if key.startswith("reference")]
    other = own.replace("linux-x86_64", "macos-aarch64")
    lock["inputs"][other], lock["requests"][other] = list(map(dict, lock["inputs"][own])), lock["requests"][own]
    Path("r.lock").write_text(yaml.safe_dump(lock))

    assert relock("--set=bundle=", "--set=outputs=wheel") == {"numpy": (None, "2.0")}  # for the wheel's proof
    keys = yaml.safe_load(Path("r.lock").read_text())["inputs"]
    assert (other in keys, [key for key in keys if key.startswith("app")]) == (True, [])


def renewing(fetcher, *upgrades):
    return Fetcher(Store(), earlier=EarlierPins(fetcher.used, upgrades=upgrades), locked_requests=fetcher.requests)


@pytest.mark.parametrize(("target", "python"), [("linux-x86_64", "3.12"), ("rpi-armv7", "3.11")])
def test_another_python_or_target_gets_the_same_versions(target, python):
    first = Fetcher(Store())
    fetch_wheels(first, "tools", ["ant", "hive"], targets.load_target("linux-x86_64"), "3.11")
    release_all("2.0", runtime="1.28.0")
    wheels = fetch_wheels(renewing(first), "tools", ["ant>1", "hive"], targets.load_target(target), python)
    assert {wheel.project: str(wheel.version) for wheel in wheels} == {"ant": "2.0", "bee": "1.0", "hive": "1.0"}


def test_a_file_that_has_changed_on_the_index_keeps_its_hash(monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    with serving(index_of(release("site", "cat", "1.0"), with_hashes=True)) as site:
        monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
        first = Fetcher(Store())
        pinned = fetch_wheels(first, "tools", ["cat"], targets.host(), "3.11")
        site.files.update(index_of(release("site", "cat", "1.0", files={"cat.py": b"other"}), with_hashes=True))
        assert fetch_wheels(renewing(first), "tools", ["cat>0"], targets.host(), "3.11") == pinned
        assert fetch_wheels(renewing(first, "cat"), "tools", ["cat"], targets.host(), "3.11") != pinned


@pytest.mark.needs("git")
def test_a_branch_stays_at_its_commit_until_it_is_upgraded_or_the_repository_changes():
    def commit():
        output_of("git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "--allow-empty", "-m.")
        return output_of("git", "rev-parse", "HEAD").strip()

    def commit_of(fetcher, repository="."):
        return fetch_git(fetcher, "dependency re2", Path(repository).absolute().as_uri(), "main").commit

    output_of("git", "init", "--initial-branch=main")
    first, old = Fetcher(Store()), commit()
    assert commit_of(first) == old
    new = commit()
    output_of("git", "clone", ".", "fork")
    assert commit_of(renewing(first)) == old
    assert commit_of(renewing(first, "re2")) == commit_of(renewing(first), "fork") == new


def test_conda_packages_keep_their_pins(monkeypatch):
    def publish(*versions):
        packages = {}
        for version in versions:
            for name, depends in (("top", ["low"]), ("low", [])):
                record = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": depends}
                packages[f"{name}-{version}-0.tar.bz2"] = record | {"sha256": (version + name.encode().hex()).zfill(64)}
        for subdir, listed in (("linux-64", packages), ("noarch", {})):
            Path("channel", subdir).mkdir(parents=True, exist_ok=True)
            Path("channel", subdir, "repodata.json").write_text(json.dumps({"packages": listed}))

    def versions(fetcher, spec):
        conda_prefix(fetcher, [spec], targets.host())
        return {pin.name: pin.version for pins in fetcher.used.values() for pin in pins}

    monkeypatch.setenv("ORTBUILD_CONDA_CHANNEL", Path("channel").absolute().as_uri())
    monkeypatch.setattr("ortbuild.inputs.conda._install", lambda fetcher, pins: None)  # the channel has only an index
    publish("1")
    first = Fetcher(Store())
    versions(first, "top")
    publish("1", "2")
    assert versions(renewing(first), "top >1") == {"top": "2", "low": "1"}
    assert versions(renewing(first, "low"), "top") == {"top": "1", "low": "2"}

    monkeypatch.setenv("ORTBUILD_CONDA_CHANNEL", Path("channel").rename("another").absolute().as_uri())
    assert versions(Fetcher(Store()), "top") == {"top": "2", "low": "2"}
