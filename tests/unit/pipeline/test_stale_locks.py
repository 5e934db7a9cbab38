"""A lock is stale when what is resolved would change, and not when only the machine or the folder does."""

import shutil
from pathlib import Path

import pytest
import yaml
from support.chance import seeds
from support.wheelhouse import release, use_only

from ortbuild import load_recipe, targets
from ortbuild.artifacts.bundle.packages.request import project_of
from ortbuild.errors import BadInput
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import fetch_wheels
from ortbuild.pipeline.lockfile import fetcher_for
from ortbuild.pipeline.locks.older_fingerprint import older_fingerprint
from ortbuild.pipeline.locks.recipe_keys import key_fingerprints
from ortbuild.pipeline.recipes import fetch_recipe, lock_recipe
from ortbuild.providers.cuda import runtime_packages
from ortbuild.recipe import Recipe
from ortbuild.store import Store

pytestmark = pytest.mark.skipif(targets.host().system != "linux-x86_64", reason="the recipes are for CUDA on `host`")

RECIPE = """\
target: {base: machine.yaml, cudnn: 9}
providers: cuda
runtime: {pip: onnxruntime-gpu}
bundle: {entry: main.py, python: system, requirements: requirements.txt}
"""
PROJECT = {
    "r.yaml": RECIPE,
    "machine.yaml": "base: host\ncuda: 12.6\n",
    "main.py": "import numpy\n",
    "requirements.txt": "hive\nant==${ANT}\n-r 依赖.txt\n-c limits.txt\n./eel-1.0-py3-none-any.whl\n",
    "依赖.txt": "cat<2\n",
    "limits.txt": "bee<2\n",
}


@pytest.fixture(scope="module")
def wheelhouse(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheelhouse")
    module = {"onnxruntime/capi/onnxruntime_pybind11_state.so": b""}
    for version in ("1.26.0", "1.28.0"):
        release(folder, "onnxruntime", version, ["numpy"], files=module)
        release(folder, "onnxruntime-gpu", version, ["numpy", "dog"], files=module)
    for cuda in (12, 13):
        for requirement in runtime_packages(cuda, 9):
            _, _, series = requirement.partition("==")
            release(folder, project_of(requirement), series.replace("*", "0") or "1.0")

    for name in ("numpy", "ant", "bee", "cat", "dog"):
        release(folder, name, "1.0")
        release(folder, name, "2.0")
    release(folder, "hive", "1.0", ["bee", "dog; extra == 'pets'"])
    return folder


@pytest.fixture(autouse=True)
def project(wheelhouse, own_cache, monkeypatch):
    use_only(wheelhouse, monkeypatch)
    monkeypatch.setenv("ANT", "1.0")
    for name, text in PROJECT.items():
        Path(name).write_text(text, encoding="utf-8")
    release(".", "eel", "1.0")


def edit(name, old, new):
    text = Path(name).read_text(encoding="utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), encoding="utf-8")


def lock(*settings):
    path = lock_recipe(load_recipe("r.yaml", settings)).path
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def lock_as_the_first_release_did():
    inputs = lock()["inputs"]
    older = {"format_version": 1, "recipe": older_fingerprint(load_recipe("r.yaml")), "inputs": inputs}
    Path("r.lock").write_text(yaml.safe_dump(older), encoding="utf-8")


def why_stale(*settings):
    """Return what a dry run with --locked objects to, or None."""
    try:
        fetcher_for(load_recipe("r.yaml", settings), Store(), locked=True, offline=True)
    except BadInput as error:
        if "is stale" not in error.message:
            raise
        return error.message
    return None


@pytest.mark.parametrize(
    "setting",
    [
        "target.cuda=13.0",
        "target.cpu=Haswell",
        "target.glibc=2.17",
        "target.cuda_architectures=120",
        "gpu_libraries=bundled",
        "verify.reference=onnxruntime==1.28.0",
        "bundle.python=bundled",
    ],
)
def test_the_message_names_the_key_that_changed(setting):
    lock()
    key, _, _value = setting.partition("=")
    assert f"`{key}` changed" in why_stale(setting)


EDITS = [
    ("machine.yaml", "12.6", "13.0"),
    ("依赖.txt", "cat<2", "cat"),
    ("依赖.txt", "cat<2", "cat<2\ndog"),
    ("依赖.txt", "cat<2", "cat<2; os_name == 'nt'"),
    ("limits.txt", "bee<2", "bee>1"),
    ("requirements.txt", "hive", "hive[pets]"),
    ("requirements.txt", "-r 依赖.txt", "-c 依赖.txt"),
    ("requirements.txt", "-c limits.txt", ""),
]
SETTINGS = [
    "target.cuda=13.0",
    "gpu_libraries=bundled",
    "outputs=[]",
    "runtime.pip=onnxruntime-gpu==1.28.0",
    "verify.reference=onnxruntime==1.28.0",
    "wheel.name=hive",
    "bundle=",
]
HARMLESS_EDITS = [
    ("依赖.txt", "cat<2", "# 猫\n\ncat < 2  # not yet"),
    ("requirements.txt", "hive\nant==${ANT}", "ant==1.0\nhive"),
    ("main.py", "import numpy", "import numpy, json"),
]
HARMLESS_SETTINGS = ["strip=false", "verify.rtol=0.1", "bundle.format=zip", "bundle.test=[a]", "target.page_size=16K"]


def make_a_random_change(chance, settings, monkeypatch):
    kind = chance.choice(["edit", "edit", "setting", "setting", "variable", "wheel"])
    if kind == "edit":
        name, old, new = chance.choice(EDITS)
        Path(name).write_text(PROJECT[name].replace(old, new), encoding="utf-8")
    elif kind == "setting":
        settings.append(chance.choice(SETTINGS))
    elif kind == "variable":
        monkeypatch.setenv("ANT", chance.choice(["1.0", "2.0"]))
    else:
        release(".", "eel", "1.0", files={"eel.py": chance.randbytes(4)})


def test_any_change_to_what_is_resolved_makes_the_lock_stale(monkeypatch):
    changed_count = 0
    for seed, chance in enumerate(seeds(6)):
        for name, text in PROJECT.items():
            Path(name).write_text(text, encoding="utf-8")
        settings = []
        Path("r.lock").unlink(missing_ok=True)
        inputs = lock()["inputs"]

        for _step in range(3):
            assert why_stale(*settings) is None, f"seed {seed}"
            make_a_random_change(chance, settings, monkeypatch)
            reason = why_stale(*settings)

            Path("r.lock").unlink()
            earlier_inputs, inputs = inputs, lock(*settings)["inputs"]
            if inputs != earlier_inputs:
                changed_count += 1
                assert reason, f"seed {seed}: {settings}"
            if "bundle=" in settings:
                break
    assert changed_count >= 10


def test_what_has_no_say_in_resolving_leaves_the_lock_current():
    lock()
    for name, old, new in HARMLESS_EDITS:
        edit(name, old, new)
    Path("limits.txt").write_text(PROJECT["limits.txt"], encoding="utf-16", newline="\r\n")
    assert fetch_recipe(load_recipe("r.yaml", HARMLESS_SETTINGS), locked=True)


def test_a_lock_is_current_in_another_folder_and_on_another_machine(tmp_path, monkeypatch):
    lock()
    checkout = shutil.copytree(tmp_path, tmp_path / "other checkout é", ignore=shutil.ignore_patterns("cache"))
    monkeypatch.chdir(checkout)
    monkeypatch.setenv("ORTBUILD_CACHE_DIR", str(tmp_path / "other cache"))
    this_machine = targets.host()

    newer_system = this_machine.model_copy(update={"glibc": "2.99", "glibcxx": "3.4.99", "libraries": ()})
    monkeypatch.setattr(targets, "host", lambda: newer_system)
    assert load_recipe("r.yaml").targets[0].glibc == "2.99"
    assert fetch_recipe(load_recipe("r.yaml"), locked=True)

    windows = targets.Target(name="host", base="host", os="windows", arch="aarch64", python="3.14", any_python=True)
    monkeypatch.setattr(targets, "host", lambda: windows)
    assert why_stale() is None


def test_a_new_key_counts_once_it_is_used():
    class LaterRecipe(Recipe):
        extra_packages: tuple[str, ...] = ()

    recipe = load_recipe("r.yaml")
    later = LaterRecipe.model_construct(**dict(recipe))
    later.__pydantic_private__ = recipe.__pydantic_private__
    assert key_fingerprints(later) == key_fingerprints(recipe)
    assert "extra_packages" in key_fingerprints(later.model_copy(update={"extra_packages": ("ant",)}))


def test_an_entry_is_stale_when_its_request_changes_for_a_reason_outside_the_recipe():
    def versions(fetcher, requirement):
        return [wheel.name for wheel in fetch_wheels(fetcher, "tools", [requirement], targets.host(), "3.11")]

    first = Fetcher(Store())
    versions(first, "ant<2")
    with pytest.raises(BadInput, match=r"stale: its entry `tools .* other requirements"):
        versions(Fetcher(Store(), locked=first.used, locked_requests=first.requests, lock_required=True), "ant")

    lenient = Fetcher(Store(), locked=first.used, locked_requests=first.requests)
    assert versions(lenient, "ant") == ["ant-2.0-py3-none-any.whl"]


def test_two_targets_that_are_both_this_machine_keep_their_own_pins():
    both = "target=[{name: old, cuda: 12.6, cudnn: 9}, {name: new, cuda: 13.0, cudnn: 9}]"
    inputs = lock(both)["inputs"]
    assert [pins[0]["version"] for key, pins in inputs.items() if key.startswith("runtime")] == ["1.26.0", "1.28.0"]
    assert fetch_recipe(load_recipe("r.yaml", [both]), locked=True)


def test_an_older_lock_stays_current():
    lock_as_the_first_release_did()
    assert fetch_recipe(load_recipe("r.yaml"), locked=True)


def test_the_fingerprint_of_an_older_lock_is_as_it_was_released():
    Path("limits.txt").write_text("bee<2 # é\n", encoding="utf-16")
    assert older_fingerprint(load_recipe("r.yaml")) == "801565d3261a4ea7"


@pytest.mark.parametrize(
    ("name", "old", "new", "unmet"),
    [
        ("machine.yaml", "12.6", "13.0", "onnxruntime-gpu"),
        ("r.yaml", "providers:", "gpu_libraries: bundled\nproviders:", "gpu_libraries"),
        ("依赖.txt", "cat<2", "cat>1", "依赖.txt:1"),
        ("依赖.txt", "cat<2", "cat<2\ndog", "依赖.txt:2"),
        ("依赖.txt", "cat<2", f"cat==1.0 --hash=sha256:{'0' * 64}", "依赖.txt:1"),
    ],
    ids=["cuda", "gpu_libraries", "a version", "another package", "a hash"],
)
def test_an_older_lock_is_stale_where_its_pins_tell(name, old, new, unmet):
    lock_as_the_first_release_did()
    edit(name, old, new)
    assert unmet in why_stale()


def test_an_older_lock_is_stale_once_a_variable_or_a_local_wheel_changes(monkeypatch):
    lock_as_the_first_release_did()
    monkeypatch.setenv("ANT", "2.0")
    assert "`ant`" in why_stale()

    monkeypatch.setenv("ANT", "1.0")
    release(".", "eel", "1.0", files={"eel.py": b"rebuilt"})
    assert "`eel`" in why_stale()


@pytest.mark.parametrize("off", ["NO", "n", "IGNORE", "x-NOTFOUND", "''"])
def test_a_definition_counts_as_cmake_reads_it(off):
    def keys(value):
        Path("s.yaml").write_text(
            f"runtime: {{source: {{version: 1.21.0, defines: {{onnxruntime_USE_XNNPACK: {value}}}}}}}"
        )
        return key_fingerprints(load_recipe("s.yaml"))

    assert keys(off) == keys("OFF") != keys("ON")
