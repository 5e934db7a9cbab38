"""Explaining why an app's test failed, where the way that a customer runs it is the cause."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ortbuild.checks.proof.app.run import AppRun
from ortbuild.checks.proof.causes import explain_failure
from ortbuild.checks.proof.installed import APP_FOLDER, InstalledArtifact
from ortbuild.files import files_under
from ortbuild.models.session import Outcome
from ortbuild.results import Finding

_REFUSED_WRITE = re.compile(r"Read-only file system|PermissionError|readonly database|WinError 19\b")
_MISSING_FILE = re.compile(
    r"No such file or directory: '(?P<file>[^']+)'|Load model from (?P<model>.+?) failed:.*exist"
)
_WRITE_ELSEWHERE = (
    "An installed app cannot write to its own folder, and is not root. "
    "Write below the home folder, or in a temporary one."
)


def find_app_failure(run: AppRun, command: str, installed: InstalledArtifact, machine: str) -> Finding | None:
    """Return what went wrong in the run, whatever the providers."""
    if run.exit_code != 0:
        # What a session logs goes to its own file, and a crash leaves it without a result.
        log = "\n".join([run.output, *(session.log for session in run.sessions if not (session.got or session.error))])
        outcome = Outcome(run.exit_code, log, installed.job, stage=f"running `{command}` (exit code {run.exit_code})")
        return _with_advice(explain_failure(outcome, installed.name, machine), installed.job / APP_FOLDER)

    if run.sessions and not any(session.got for session in run.sessions):
        session = run.sessions[0]
        message = f"`{command}` exited with 0, but could not open {session.name}: {session.error}"
        failure = Finding("run-failed", "error", installed.name, message, "Correct that, and let the test fail on it.")
        return _with_advice(failure, installed.job / APP_FOLDER)

    if run.changed_files:
        message = f"`{command}` changed {run.changed_files[0]} in the app's own folder."
        return Finding("run-failed", "error", installed.name, message, _WRITE_ELSEWHERE)
    return None


def _with_advice(failure: Finding, bundle: Path) -> Finding:
    if _REFUSED_WRITE.search(failure.message):
        return replace(failure, fix=_WRITE_ELSEWHERE)
    missing = _MISSING_FILE.search(failure.message)
    if not missing:
        return failure

    name = PurePosixPath((missing["file"] or missing["model"]).replace("\\", "/")).name
    places = [file.relative_to(bundle).as_posix() for file in files_under(bundle) if file.name == name]
    if not places:
        return replace(failure, fix=f"The bundle has no {name}. Add it to `models` or `bundle.files`.")
    fix = (
        f"The bundle has {', '.join(places)}. Find it from `__file__`, since customers start the app in other "
        "folders. `bundle.files` with {from: ..., to: ...} gives it another place."
    )
    return replace(failure, fix=fix)
