"""Runs on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.results import Mode
from ortbuild.runners.base import NO_WRAPPER, Finished, Wrapper, display_variables
from ortbuild.targets import host


@dataclass(frozen=True)
class HostRunner:
    python: Path | None
    env: process.Environment | None = None
    wrapper: Wrapper = NO_WRAPPER
    display: str | None = None
    mode: Mode = "native"

    @property
    def machine(self) -> str:
        glibc = f", glibc {host().glibc}" if host().glibc else ""
        return f"this machine ({host().system}{glibc}){self.wrapper.remark}"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        executable = job / program if program else self.python
        command = [*self.wrapper.command, str(executable), *arguments]
        env = {**(self.env or {}), **display_variables(self.display)}
        return process.run(command, cwd=job, env=env, timeout=timeout, check=False)
