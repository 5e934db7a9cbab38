"""The proof that a bundle's launcher starts its app."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.files import link_or_copy
from ortbuild.models.session import TIMEOUT_SECONDS, Outcome
from ortbuild.progress import log
from ortbuild.results import Proof, Report, not_run
from ortbuild.runners import Runner
from ortbuild.runners.display import on_a_display
from ortbuild.stages.verify.causes import explain_failure
from ortbuild.stages.verify.installed import APP_FOLDER, InstalledArtifact
from ortbuild.stages.verify.verdict import finished_report, not_proven

_OWN_CODE_STOPPED = re.compile(r"^ortbuild: (?P<what>the app's own code stopped .*)", re.MULTILINE)
_ADD_A_TEST = "`bundle.test` gives it arguments to run with"


@dataclass(frozen=True)
class AppUnderTest:
    """How a bundle is started. Paths are relative to its folder."""

    launcher: str
    arguments: Sequence[str]
    only_imports: bool
    """Whether the arguments make the launcher stop after the app's imports."""
    probe_program: str | None = None
    """For a frozen app, the program through which the models are run."""
    single_file: Path | None = None
    """For an app that is shipped as one program, that program. It is started in place of the launcher."""
    window_arguments: Sequence[str] = ()
    """For an app with a GUI toolkit, the arguments with which the launcher only opens a window."""


def prove_app(pending: Proof, installed: InstalledArtifact, runner: Runner, app: AppUnderTest) -> Report:
    """Start the launcher. An app with a GUI toolkit gets a virtual display, and must first open a window on it."""
    if not app.window_arguments:
        return prove_launcher(pending, installed, runner, app)

    pending_window = replace(pending, model="window")
    window_check = replace(app, arguments=app.window_arguments, only_imports=False)
    try:
        with on_a_display(runner) as with_display:
            report = prove_launcher(pending_window, installed, with_display, window_check)
            return report + prove_launcher(pending, installed, with_display, app)
    except MissingPrerequisiteError as error:
        reason = f"{error.message} {error.fix}"
    launcher = prove_launcher(pending, installed, runner, app) if app.only_imports else not_run(pending, reason)
    return not_run(pending_window, reason) + launcher


def prove_launcher(pending: Proof, installed: InstalledArtifact, runner: Runner, app: AppUnderTest) -> Report:
    """Start the app, and complete `pending` with the result. It passes if the app exits with 0."""
    launcher = _place_launcher(app, installed.job)

    log.info("Starting the launcher on %s", runner.machine)
    try:
        finished = runner.run(installed.job, app.arguments, program=launcher, timeout=TIMEOUT_SECONDS)
    except MissingPrerequisiteError as error:
        return not_run(pending, f"{error.message} {error.fix}")
    except subprocess.TimeoutExpired:
        exit_code = None
        output = ""
    else:
        exit_code = finished.returncode
        output = finished.stdout + finished.stderr

    proof = replace(pending, mode=runner.mode, machine=runner.machine)
    if exit_code == 0 and app.only_imports:
        return _judge_imports(proof, output)
    if exit_code == 0:
        return finished_report(proof, problem=None)

    command = " ".join([Path(launcher).name, *app.arguments])
    stage = f"running `{command}` (exit code {exit_code})"
    outcome = Outcome(exit_code=exit_code, log=output, outputs=installed.job, stage=stage)
    return finished_report(proof, explain_failure(outcome, installed.name, runner.machine))


def _judge_imports(proof: Proof, output: str) -> Report:
    stopped = _OWN_CODE_STOPPED.search(output)
    if stopped:
        return not_proven(proof, f"{stopped['what'].strip()} as it was imported. {_ADD_A_TEST}")
    reason = f"Only the app's imports were made, and the app itself was not run. {_ADD_A_TEST}"
    return finished_report(replace(proof, reason=reason), problem=None)


def _place_launcher(app: AppUnderTest, job: Path) -> str:
    """Make sure that the program to start is in the job folder, and return its path there."""
    if not app.single_file:
        return f"{APP_FOLDER}/{app.launcher}"
    name = f"onefile-{app.single_file.name}"
    link_or_copy(app.single_file, job / name)
    return name
