"""What every workflow and the action must have, which actionlint and zizmor do not check."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import ortbuild

ROOT = Path(__file__).parents[2]
WORKFLOWS = [ROOT / "ci/caller.yml", *sorted(ROOT.glob(".github/workflows/*.yml"))]
ACTION_STEPS = yaml.safe_load((ROOT / "ci/action.yml").read_text())["runs"]["steps"]


@pytest.mark.parametrize("file", WORKFLOWS, ids=lambda file: file.name)
def test_every_job_has_a_time_limit(file):
    jobs = yaml.safe_load(file.read_text())["jobs"]
    assert [name for name, job in jobs.items() if "timeout-minutes" not in job] == []


@pytest.mark.parametrize(
    ("recipe", "options", "minutes"),
    [
        ("cpu-wheel", [], 90),
        ("cpu-source", [], 345),
        ("cpu-source", ["--runs-on=host=ubuntu-24.04-arm"], 345),
        ("cpu-source", ["--runs-on=host=self-hosted,big"], 1380),
    ],
)
def test_the_matrix_ends_a_job_before_github_does(cli, recipe, options, minutes):
    (job,) = cli("matrix", recipe, *options, expect=0).json["include"]
    assert job["timeout_minutes"] == minutes


def test_the_upload_comes_straight_after_the_build():
    names = [step.get("name") for step in ACTION_STEPS]
    assert names[names.index("Build and prove") + 1] == "Upload the output"


@pytest.mark.needs("linux", "bash")
@pytest.mark.parametrize(
    ("is_private", "is_required", "exit_code", "level", "advice"),
    [
        ("true", "false", 0, "warning", "Enterprise Cloud"),
        ("true", "true", 1, "error", "Enterprise Cloud"),
        ("false", "false", 1, "error", "id-token: write"),
    ],
)
def test_a_failed_attestation_is_excused_only_in_a_private_repository(
    tmp_path, is_private, is_required, exit_code, level, advice
):
    (step,) = [step for step in ACTION_STEPS if step.get("name") == "Report a failed attestation"]
    inputs = {"IS_PRIVATE": is_private, "IS_REQUIRED": is_required}
    assert set(inputs) == set(step["env"])

    files = {"GITHUB_ACTION_PATH": ROOT / "ci", "RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    result = subprocess.run(
        ["bash", "-ec", step["run"]], env=os.environ | files | inputs, capture_output=True, text=True
    )

    assert result.returncode == exit_code
    assert result.stdout.startswith(f"::{level}::")
    assert advice in result.stdout
    assert "not attested" in Path("summary").read_text()


def test_the_upstream_workflow_builds_the_last_release_of_the_two_newest_series():
    tags = ["v1.9.1", "v1.31.0", "v1.31.10", "v1.31.2", "v1.32.0", "v1.33.0-rc1", "plugin-ep-webgpu/v2.0.0"]
    listing = "".join(f"{'0' * 40}\trefs/tags/{tag}\n" for tag in tags)
    command = [sys.executable, ROOT / "ci/upstream_matrix.py"]
    jobs = json.loads(subprocess.run(command, input=listing, text=True, capture_output=True, check=True).stdout)

    built = set()
    for job in jobs["include"]:
        source = ortbuild.load_recipe(ROOT / job["file"], job["settings"]).runtime.source
        built.add((source.version, job["runner"].split("-")[0], source.driver))
    assert built == set(itertools.product(["1.31.10", "1.32.0"], ["ubuntu", "windows", "macos"], ["build.sh", "cmake"]))
