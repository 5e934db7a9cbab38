"""The protocol that every runner follows."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ortbuild.results import Mode

Finished = subprocess.CompletedProcess[str]
RESULTS_FOLDER = "out"
"""The subfolder for a job's output. It is the only part of the job that every runner brings back."""

WITHOUT_HOST_PATHS = {"PYTHONPATH": None, "PYTHONHOME": None, "LD_LIBRARY_PATH": None, "LD_PRELOAD": None}
"""Removes the variables that would let a program find something that the target does not have."""


class Runner(Protocol):
    @property
    def mode(self) -> Mode:
        """Return how the code runs: natively, emulated or on a device."""

    @property
    def machine(self) -> str:
        """Return a description of where the code runs, for messages and reports."""

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        """Run `program`, which is a path inside `job`, or else the machine's Python. `job` is the working folder.

        If a signal kills the program, the return code is the negated number of that signal.
        """
