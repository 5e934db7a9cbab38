"""One command's run: progress on stderr, errors without tracebacks, one JSON document, the highest exit code."""

import json
import logging
import shutil
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from ortbuild.cli.render import report_lines
from ortbuild.errors import OrtbuildError
from ortbuild.progress import log
from ortbuild.redaction import redact
from ortbuild.results import CheckFailed, Report


class _ProgressHandler(logging.Handler):
    """On a terminal, transient lines overwrite each other; in a log they come twice a minute."""

    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = sys.stderr.isatty()
        self._last = time.monotonic()
        self._shown = 0

    def emit(self, record: logging.LogRecord) -> None:
        transient = hasattr(record, "transient")
        if transient and not self._is_terminal and time.monotonic() - self._last < 30:
            return
        self.clear()
        self._last = time.monotonic()
        text = ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        if transient and self._is_terminal:
            self._shown = sys.stderr.write(text[: shutil.get_terminal_size().columns - 1])
        else:
            sys.stderr.write(text + "\n")
        sys.stderr.flush()

    def clear(self) -> None:
        if self._shown:
            sys.stderr.write("\r" + " " * self._shown + "\r")
            self._shown = 0


class Console:
    def __init__(self, as_json: bool, debug: bool, document: dict[str, Any]) -> None:
        self.document = document
        self.exit_code = 0
        self.handler = _ProgressHandler()
        self._as_json, self._debug = as_json, debug

    def say(self, *lines: str) -> None:
        self.handler.clear()
        for line in () if self._as_json else lines:
            typer.echo(line)

    def report(self, report: Report) -> None:
        self.document |= report.as_json()
        self.exit_code = max(self.exit_code, report.exit_code)
        self.say(*report_lines(report))

    @contextmanager
    def attempt(self, **subject: str) -> Iterator[None]:
        """Report a failure and carry on, so that the next recipe still runs."""
        try:
            yield
        except Exception as cause:
            error = _explained(cause)
            self.handler.clear()
            if self._debug:
                sys.stderr.write(redact(traceback.format_exc()))
            entry: dict[str, Any] = {
                **subject,
                "exit_code": error.exit_code,
                "message": error.message,
                "fix": error.fix,
            }
            if isinstance(error, CheckFailed):
                self.say(*report_lines(error.report))
                entry |= error.report.as_json()
                self.document |= {} if subject else error.report.as_json()
            self.document.setdefault("errors", []).append(entry)
            self.exit_code = max(self.exit_code, error.exit_code)
            typer.echo(f"{typer.style('error', 'red', bold=True)}: {error}", err=True)


def _explained(cause: Exception) -> OrtbuildError:
    if isinstance(cause, OrtbuildError):
        return cause
    if isinstance(cause, OSError):
        return OrtbuildError(f"{cause}.", "Check the free space and the permissions there, and run again.")
    return OrtbuildError(f"{type(cause).__name__}: {cause}", "This is a fault of ortbuild. --debug shows where.")


@contextmanager
def command(as_json: bool, debug: bool, **document: Any) -> Iterator[Console]:
    console = Console(as_json, debug, document)
    log.setLevel(logging.DEBUG)  # a failed build's log has every command
    console.handler.setLevel(logging.DEBUG if debug else logging.INFO)
    log.addHandler(console.handler)
    try:
        with console.attempt():
            yield console
    finally:
        console.handler.clear()
        log.removeHandler(console.handler)
    if as_json:
        print(json.dumps(console.document, indent=2, default=str))
    raise typer.Exit(console.exit_code)
