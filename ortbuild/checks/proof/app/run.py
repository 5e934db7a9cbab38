"""One start of an app as a customer would make it, and what the hooks in the bundle recorded of it."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ortbuild.checks.proof.installed import APP_FOLDER, InstalledArtifact
from ortbuild.files import file_state, files_under, read_json, remove
from ortbuild.models.session import TIMEOUT_SECONDS, plain_text, run_probe, write_job
from ortbuild.redaction import redact
from ortbuild.runners import Runner
from ortbuild.runners.base import RESULTS_FOLDER
from ortbuild.runners.customer import WORKING_FOLDER, run_as_customer, with_paths_of_files, with_read_only_folder

# The bundle's folder, or the one into which a single program has unpacked itself.
_BUNDLE_PREFIX = re.compile(rf".*?/({APP_FOLDER}|_MEI\w+)/")
_JOB_PATH = re.compile(rf"[^\s'\"]*[/\\]({APP_FOLDER}|{WORKING_FOLDER})[/\\]")
_TIME_OF_LOG_LINE = re.compile(r"^\d{4}-\d\d-\d\d [\d:.]+ ", re.MULTILINE)
_MAX_LOG_LINES = 20


@dataclass(frozen=True)
class AppSession:
    """A session that the app opened, or tried to."""

    model: str | None
    """Its path in the bundle, or else its full path. It is None if the app gave the model's bytes."""
    is_bundled: bool
    sha256: str | None
    asked: dict[str, dict[str, str]]
    """The providers that the app asked for, with their options."""
    got: list[str]
    log: str
    error: str | None
    inputs: Path | None
    """An .npz with the inputs of its first run. The next run in the job's folder removes it."""

    @property
    def name(self) -> str:
        return self.model or "a model in memory"

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "sha256": self.sha256,
            "asked": self.asked,
            "got": self.got,
            "log": _for_manifest(self.log).splitlines()[-_MAX_LOG_LINES:],
            "error": self.error and _for_manifest(self.error),
        }


@dataclass(frozen=True)
class AppRun:
    exit_code: int | None
    """None if it timed out."""
    output: str
    sessions: Sequence[AppSession]
    changed_files: Sequence[str]
    """What it wrote in its own folder, where that could not be made read-only."""
    was_root: bool


def run_app(
    installed: InstalledArtifact, runner: Runner, program: str, arguments: Sequence[str], *, has_console: bool
) -> AppRun:
    """Start a program that lies in a subfolder of the job's folder."""
    job = installed.job
    results = job / RESULTS_FOLDER
    for folder in (results, job / WORKING_FOLDER):
        remove(folder)
        folder.mkdir()

    arguments = with_paths_of_files(arguments, job / APP_FOLDER, f"../{APP_FOLDER}")
    own_folder = job / Path(program).parts[0]
    before = _file_states(own_folder)
    if installed.target.platform.is_posix:
        exit_code, output = _run_on_posix(job, runner, program, arguments)
    else:
        exit_code, output = _run_on_windows(installed, runner, program, arguments, has_console=has_console)
    changed = {name for name, _state in before ^ _file_states(own_folder)}

    sessions = [_read_session(file) for file in sorted(results.glob("session-*.json")) if read_json(file, None)]
    return AppRun(
        exit_code=exit_code,
        output=plain_text(output) + _read_log(results / "console.txt"),
        sessions=sessions,
        changed_files=sorted(changed),
        was_root=any(read_json(file, {}).get("is_root") for file in results.glob("process-*.json")),
    )


def _run_on_posix(job: Path, runner: Runner, program: str, arguments: Sequence[str]) -> tuple[int | None, str]:
    try:
        finished = run_as_customer(runner, job, program, arguments, TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return None, ""
    return finished.returncode, finished.stdout + finished.stderr


def _run_on_windows(
    installed: InstalledArtifact, runner: Runner, program: str, arguments: Sequence[str], *, has_console: bool
) -> tuple[int | None, str]:
    """The bundle's own Python starts it, since only a Windows program can withhold a console."""
    task = {"program": program, "arguments": arguments, "working_folder": WORKING_FOLDER, "has_console": has_console}
    write_job(installed.job, task)
    runner = with_read_only_folder(runner, Path(program).parts[0])
    probe = run_probe(runner, installed.job, "start_app", installed.installation)
    return probe.recorded.get("exit_code", probe.exit_code), probe.stdout + probe.stderr


def _file_states(folder: Path) -> set[tuple[str, str | None]]:
    return {(file.relative_to(folder).as_posix(), file_state(file)) for file in files_under(folder)}


def _read_session(file: Path) -> AppSession:
    facts = read_json(file, {})
    path = facts["model"] and facts["model"].replace("\\", "/")
    prefix = _BUNDLE_PREFIX.match(path or "")
    inputs = file.with_suffix(".npz")
    return AppSession(
        model=path[prefix.end() :] if prefix else path,
        is_bundled=prefix is not None,
        sha256=facts["sha256"],
        asked=facts["asked"],
        got=facts["got"],
        log=_read_log(file.with_suffix(".log")).strip(),
        error=facts["error"],
        inputs=inputs if inputs.exists() else None,
    )


def _for_manifest(text: str) -> str:
    """Take out what differs from run to run."""
    return redact(_JOB_PATH.sub("", _TIME_OF_LOG_LINE.sub("", text)))


def _read_log(file: Path) -> str:
    return plain_text(file.read_text(encoding="utf-8", errors="replace")) if file.exists() else ""
