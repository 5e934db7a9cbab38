"""Reads a build's output as it comes: progress while it runs, the real cause if it fails."""

import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from ortbuild.errors import BuildFailed
from ortbuild.process import DISK_FULL
from ortbuild.progress import Meter
from ortbuild.stages.source.staging import NOT_FETCHED

_STEP = re.compile(r"\[(\d+)/(\d+)\] ")
_ERROR = re.compile(
    r"(?:^|: |\) ?: )(?:fatal )?error(?: [A-Z]+\d+)? ?:|^CMake Error|undefined reference to|\[ERROR\]|: Error: "
    r"|cannot find -l"
)
_KILLED = re.compile(r"Killed signal terminated|: Killed\b|virtual memory exhausted|out of memory|\[code=137\]")
_CONTEXT_LINES = 8


@dataclass(frozen=True)
class Failure:
    error: BuildFailed
    starved: bool
    """Of memory or disk space, which says nothing about the code."""
    outputs: dict[str, list[str]]
    """What each failed step of Ninja printed, by its FAILED line."""


class Watcher:
    def __init__(self, label: str) -> None:
        self._meter = Meter(label)
        self._tail: deque[str] = deque(maxlen=_CONTEXT_LINES)
        self._error: list[str] = []
        self._error_ended = False
        self._killed = self._disk_full = False
        self._unfetched: str | None = None
        self._outputs: dict[str, list[str]] = {}
        self._output: list[str] | None = None

    def __call__(self, line: str) -> None:
        if line.startswith("FAILED:"):
            self._output = self._outputs.setdefault(line, [])
        elif self._output is not None:
            self._output.append(line)
        if step := _STEP.match(line):
            self._output = None
            self._meter.update(int(step[1]), int(step[2]))
            self._error_ended = bool(self._error)
            return
        if line.startswith(("ninja: ", "-- Configuring incomplete")) and self._error:
            self._error_ended = True  # what follows is the driver's own traceback
        if line.startswith("FAILED:") and not self._error_ended:
            self._tail.clear()
        line = line.rstrip()[:300]
        if not (self._tail and self._tail[-1].startswith("ninja: build stopped")):
            self._tail.append(line)
        self._killed |= bool(_KILLED.search(line))
        self._disk_full |= DISK_FULL in line
        if found := re.search(rf"{NOT_FETCHED}([\w-]+)", line):
            self._unfetched = found[1]
        if self._error_ended or not line:
            return
        if self._error or _ERROR.search(line):
            self._error.append(line)
            self._error_ended = len(self._error) == _CONTEXT_LINES

    def failure(self, phase: str, code: int, jobs: int, log: Path) -> Failure:
        killed = self._killed or code in (-9, 137)
        return Failure(self._explained(phase, killed, jobs, log), killed or self._disk_full, self._outputs)

    def _explained(self, phase: str, killed: bool, jobs: int, log: Path) -> BuildFailed:
        where = f"The whole log is {log}"
        if self._disk_full:
            return BuildFailed("The disk is full.", f"Free some space, and run again to resume. {where}")
        if killed:
            advice = f"Run again with --jobs {jobs // 2}" if jobs > 1 else "Add memory or swap, and run again"
            return BuildFailed(
                "The compiler was killed, most likely for lack of memory.",
                f"{advice}; the build resumes where it stopped. {where}",
            )
        if self._unfetched:
            return BuildFailed(
                f"This configuration uses `{self._unfetched}` of deps.txt, which was not fetched for it.",
                f"Give it a location under `runtime.source.dependencies`. {where}",
            )
        cause = "\n".join(self._error or self._tail)
        return BuildFailed(f"The {phase} step failed:\n{cause}", f"Correct that and run again to resume. {where}")
