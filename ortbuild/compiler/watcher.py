"""Reads a build's output as it comes: its steps while it runs, and the real cause if it fails."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ortbuild.compiler.tree.staging import NOT_FETCHED
from ortbuild.errors import BuildFailed
from ortbuild.process import DISK_FULL

STEP = re.compile(r"^\[\d+/\d+\] (?P<description>.*)", re.MULTILINE)
_ERROR = re.compile(
    r"(?:^|: |\) ?: )(?:fatal |internal compiler )?error(?: [A-Z]+\d+)? ?:"
    r"|^CMake Error|undefined reference to|\[ERROR\]|: Error: |cannot find -l"
)
_KILLED = re.compile(r"Killed signal terminated|: Killed\b|virtual memory exhausted|out of memory|\[code=137\]")
_KILLED_CODES = (-9, 137)
_UNFETCHED = re.compile(rf"{NOT_FETCHED}(?P<name>[\w-]+)")
_CONTEXT_LINES = 8
_LONGEST_LINE = 300


@dataclass(frozen=True)
class StepFailure:
    error: BuildFailed
    starved: bool
    """Whether it ran out of memory or disk space, which says nothing about the code."""
    outputs: dict[str, list[str]]
    """What each failed step of Ninja printed, by its FAILED line."""

    def output_of(self, file_name: str) -> list[str] | None:
        """Return what the step for that file printed, or None if it did not fail."""
        return next((lines for step, lines in self.outputs.items() if file_name in step), None)


class Watcher:
    """Call it with each line of output."""

    def __init__(self, on_step: Callable[[str], None] = lambda description: None) -> None:
        self._on_step = on_step
        self._last_lines: deque[str] = deque(maxlen=_CONTEXT_LINES)
        self._first_error: list[str] = []
        self._first_error_is_whole = False
        self._killed = False
        self._disk_full = False
        self._unfetched: str | None = None
        self._outputs: dict[str, list[str]] = {}
        self._current_output: list[str] | None = None

    def __call__(self, line: str) -> None:
        step = STEP.match(line)
        if step:
            self._current_output = None
            self._first_error_is_whole = bool(self._first_error)
            self._on_step(step["description"].rstrip())
            return
        self._note_failed_step(line)
        line = line.rstrip()[:_LONGEST_LINE]
        self._note_known_causes(line)
        self._note_last_lines(line)
        self._note_first_error(line)

    def _note_failed_step(self, line: str) -> None:
        if line.startswith("FAILED:"):
            self._current_output = self._outputs.setdefault(line, [])
        elif self._current_output is not None:
            self._current_output.append(line)

    def _note_known_causes(self, line: str) -> None:
        if _KILLED.search(line):
            self._killed = True
        if DISK_FULL in line:
            self._disk_full = True
        unfetched = _UNFETCHED.search(line)
        if unfetched:
            self._unfetched = unfetched["name"]

    def _note_last_lines(self, line: str) -> None:
        if line.startswith("FAILED:") and not self._first_error_is_whole:
            self._last_lines.clear()
        # What follows Ninja's last word is the driver's own traceback.
        has_stopped = self._last_lines and self._last_lines[-1].startswith("ninja: build stopped")
        if not has_stopped:
            self._last_lines.append(line)

    def _note_first_error(self, line: str) -> None:
        if self._first_error and line.startswith(("ninja: ", "-- Configuring incomplete")):
            self._first_error_is_whole = True
        if self._first_error_is_whole or not line:
            return
        if self._first_error or _ERROR.search(line):
            self._first_error.append(line)
            self._first_error_is_whole = len(self._first_error) == _CONTEXT_LINES

    def failure(self, phase: str, exit_code: int, jobs: int, log: Path) -> StepFailure:
        killed = self._killed or exit_code in _KILLED_CODES
        if self._disk_full:
            problem = "The disk is full."
            fix = "Free some space, and run again to resume."
        elif killed:
            problem = "The compiler was killed, most likely for lack of memory."
            advice = f"Run again with --jobs {jobs // 2}" if jobs > 1 else "Add memory or swap, and run again"
            fix = f"{advice}; the build resumes where it stopped."
        elif self._unfetched:
            problem = f"This configuration uses `{self._unfetched}` of deps.txt, which was not fetched for it."
            fix = "Give it a location under `runtime.source.dependencies`."
        else:
            problem = f"The {phase} step failed:\n" + "\n".join(self._first_error or self._last_lines)
            fix = "Correct that and run again to resume."
        error = BuildFailed(problem, f"{fix} The whole log is {log}")
        return StepFailure(error, starved=killed or self._disk_full, outputs=self._outputs)
