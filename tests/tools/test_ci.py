"""The matrix, the index, and the action's shell steps."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support import models
from support.machine import output_of
from support.wheels import ORT, make_wheel

ROOT = Path(__file__).parents[2]
PIP = f"runtime: {{pip: {ORT}}}\n"
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def test_a_job_for_each_recipe_and_target_on_its_runner(cli):
    write({"recipes/a.yaml": PIP + "target: [rpi4, windows-x64, macos-arm64, linux-x86_64, jetpack6]"})
    jobs = cli("matrix", expect=0).json["include"]
    assert [(job["recipe"], job["target"], job["runner"]) for job in jobs] == [
        ("a", "rpi4", "ubuntu-24.04"),
        ("a", "windows-x64", "windows-2022"),
        ("a", "macos-arm64", "macos-15"),
        ("a", "linux-x86_64", "ubuntu-24.04"),
        ("a", "jetpack6", "ubuntu-24.04-arm"),
    ]
    assert len({job["cache_key"] for job in jobs}) == 5
    own = cli("matrix", "--runs-on", "jetpack6=self-hosted, jetson", "--json", expect=0).json["include"]
    assert own[4]["runner"] == ["self-hosted", "jetson"]
    provers = [job["prover"] for job in cli("matrix", "--proves-on=jetpack6=self-hosted,jetson").json["include"]]
    assert provers == [None, None, None, None, ["self-hosted", "jetson"]]
    assert "Did you mean `jetpack6`" in cli("matrix", "--runs-on", "jetpak6=mine", expect=2).err
    write({"recipes/broken.yaml": "runtime: {}"})
    assert cli("matrix", expect=2).out == ""


def test_the_cache_key_follows_the_plan_and_not_the_checkout(cli):
    def key(folder, patch):
        write({f"{folder}/r.yaml": "runtime: {source: {version: 1.21.0, patches: p}}", f"{folder}/p": patch})
        return cli("matrix", f"{folder}/r.yaml", expect=0).json["include"][0]["cache_key"]

    assert key("one", "a") == key("two", "a") != key("two", "b")


@pytest.mark.needs("git")
def test_changed_since_keeps_the_recipes_whose_inputs_changed(cli):
    models.with_external_data("models/big.onnx"), models.matmul("models/small.onnx")
    write({"base/common.yaml": PIP, "board.yaml": "base: rpi4", "app/main.py": "import helper", "app/helper.py": ""})
    write({"app/notes.md": "", "recipes/board.yaml": PIP + "target: ../board.yaml"})
    write({"recipes/models.yaml": "extends: ../base/common\nmodels: ../models/*.onnx"})
    write({"recipes/app.yaml": PIP + "bundle: {entry: ../app/main.py}"})
    for words in ("init", "add .", "commit -m one"):
        output_of(*GIT, *words.split())
    for change, expected in {
        "app/notes.md": [],
        "app/helper.py": ["app"],
        "recipes/app.lock": ["app"],
        "board.yaml": ["board"],
        "base/common.yaml": ["models"],
        "models/weights.bin": ["models"],
        "models/small.onnx": ["models"],
    }.items():
        with Path(change).open("a") as file:
            file.write("\n")
        if change.endswith(".onnx"):
            Path(change).unlink()
        assert [job["recipe"] for job in cli("matrix", "--changed-since=HEAD", expect=0).json["include"]] == expected
        output_of(*GIT, "add", ".")
        output_of(*GIT, "commit", "-m", change)
    assert "fetch-depth" in cli("matrix", "--changed-since=no-such-branch", expect=2).err


def test_pip_installs_from_the_index_and_checks_its_hashes(cli, venv):
    for name, metadata in (("My_Demo", "Requires-Dist: helper\nRequires-Python: >=3.8\n"), ("helper", "")):
        Path("dist").mkdir(exist_ok=True)
        wheel = make_wheel({f"{name}.py": b"ok = 1"}, "py3-none-any", name, metadata, folder=Path("dist"))
        cli("index", expect=0)
        wheel.unlink()  # the index keeps it
    assert 'data-requires-python="&gt;=3.8"' in Path("index/my-demo/index.html").read_text()
    python = venv()
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", python, "install", "--no-cache-dir", "my-demo"]
    output_of(*pip, "--index-url", Path("index").absolute().as_uri())
    assert output_of(python, "-c", "import My_Demo, helper; print(helper.ok)").strip() == "1"
    changed = make_wheel({"helper.py": b"ok = 2"}, "py3-none-any", "helper")
    assert "another `wheel.local_version`" in cli("index", changed, expect=2).err
    shutil.copy(changed, "index/helper")
    with pytest.raises(AssertionError, match="DO NOT MATCH THE HASHES"):
        output_of(*pip, "--force-reinstall", "--index-url", Path("index").absolute().as_uri())


def test_init_writes_a_caller_whose_inputs_the_action_has(cli):
    assert "OWNER/REPO@REF" in cli("init", "--github", "acme/ortbuild\nrun: x", expect=2).err
    cli("init", "--github", "acme/ortbuild@v1", expect=0)
    jobs = yaml.safe_load(Path(".github/workflows/ortbuild.yml").read_text())["jobs"]
    calls = [step["with"] for job in jobs.values() for step in job["steps"] if step["uses"] == "acme/ortbuild/ci@v1"]
    assert [call["step"] for call in calls] == ["plan", "build", "prove", "index"]
    assert set().union(*calls) <= set(yaml.safe_load((ROOT / "ci/action.yml").read_text())["inputs"])


@pytest.mark.heavy
@pytest.mark.needs("linux", "bash")
def test_the_actions_shell_steps_plan_build_and_gather(tmp_path, venv):
    name = "a|b $(touch ran)"
    write({f"recipes/{name}.yaml": PIP + "target: [host, windows-x64]"})
    steps = {step.get("name"): step for step in yaml.safe_load((ROOT / "ci/action.yml").read_text())["runs"]["steps"]}
    files = {"GITHUB_OUTPUT": tmp_path / "output", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    machine = os.environ | files | {"GITHUB_ACTION_PATH": ROOT / "ci", "RUNNER_TEMP": tmp_path / "temp"}

    def run(step, **inputs):
        assert set(inputs) == set(steps[step].get("env", ()))
        output_of("bash", "-eo", "pipefail", "-c", steps[step]["run"], env=machine | inputs)

    run("Install ortbuild")
    run("Plan", RECIPES=f"{name}\n", CHANGED_SINCE="", RUNS_ON="host=mine\n", PROVES_ON="host=self-hosted,gpu")
    outputs = dict(line.split("=", 1) for line in Path("output").read_text().splitlines())
    job = json.loads(outputs["matrix"])["include"][0]
    assert (outputs["any"], job["runner"]) == ("true", "mine")
    run("Build and prove", JOB=json.dumps(job))
    assert [folder.name for folder in Path("dist", name).iterdir()] == ["host"]
    assert r"### a\|b \$(touch ran) for host" in Path("summary").read_text()
    assert "| passed | native" in Path("summary").read_text()
    for words in (["init"], ["add", "recipes"], ["commit", "-m", "one"]):
        output_of(*GIT, *words)
    run("Compare with the earlier build", JOB=json.dumps(job), EARLIER_COMMIT="HEAD")
    assert "Models on cpu: 1 same." in Path("summary").read_text()
    shutil.rmtree("dist")
    assert json.loads(outputs["proofs"]) == {"include": [job]}
    run("Prove", JOB=json.dumps(job))
    assert Path("dist", name, "host/manifest.json").exists()
    shutil.rmtree("dist")
    run("Gather the index", BY_TARGET="false", ALLOW_UNPROVEN="false")
    python = venv("--isolated", "--no-deps", "--index-url", Path("index").absolute().as_uri(), "onnxruntime")
    assert list(python.parents[1].glob("lib/*/site-packages/onnxruntime-1.23.2+a.b.touch.ran.dist-info"))
    assert not Path("ran").exists()
