"""Runs on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.results import Mode
from ortbuild.runners.base import Finished
from ortbuild.targets import host


@dataclass(frozen=True)
class HostRunner:
    python: Path | None
    env: process.Environment | None = None
    mode: Mode = "native"

    @property
    def machine(self) -> str:
        if host().glibc:
            return f"this machine ({host().system}, glibc {host().glibc})"
        return f"this machine ({host().system})"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        executable = job / program if program else self.python
        return process.run([str(executable), *arguments], cwd=job, env=self.env, timeout=timeout, check=False)
