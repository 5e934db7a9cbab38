"""The proof that a bundle's launcher starts its app."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.files import link_or_copy
from ortbuild.models.session import TIMEOUT, Outcome
from ortbuild.progress import log
from ortbuild.results import Proof, Report, not_run
from ortbuild.runners import Runner
from ortbuild.stages.verify.causes import explain_failure
from ortbuild.stages.verify.installed import APP, InstalledArtifact


@dataclass(frozen=True)
class AppUnderTest:
    """How a bundle is started. Paths are relative to its folder."""

    launcher: str
    arguments: Sequence[str]
    probe_program: str | None = None
    """For a frozen app: the program through which the models are run."""
    single_file: Path | None = None
    """If the app is shipped as one program: that is what is started."""


def prove_launcher(proof: Proof, installed: InstalledArtifact, runner: Runner, app: AppUnderTest) -> Report:
    arguments = app.arguments
    launcher = f"{APP}/{app.launcher}"
    if app.single_file:
        launcher = f"onefile-{app.single_file.name}"
        link_or_copy(app.single_file, installed.job / launcher)
    try:
        log.info("Starting the launcher on %s", runner.machine)
        finished = runner.run(installed.job, arguments, program=launcher, timeout=TIMEOUT)
        code, output = finished.returncode, finished.stdout + finished.stderr
    except subprocess.TimeoutExpired:
        code, output = None, ""
    except MissingPrerequisiteError as error:
        return not_run(proof, f"{error.message} {error.fix}")
    proof = replace(proof, mode=runner.mode, machine=runner.machine, passed=code == 0)
    if code == 0:
        return Report(verification=(proof,))
    stage = f"running `{' '.join([Path(launcher).name, *arguments])}` (exit code {code})"
    problem = explain_failure(Outcome(code, output, installed.job, stage), installed.name, runner.machine)
    return Report((problem,), (replace(proof, reason=problem.message),))
