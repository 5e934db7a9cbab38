"""The one gateway for subprocesses: environment, logging and clean-up."""

import os
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ortbuild.errors import BuildFailed, MissingPrerequisiteError
from ortbuild.progress import log
from ortbuild.redaction import redact

Command = Sequence[str | Path]
Environment = Mapping[str, str | None]
"""Changes to this process's environment; None removes a variable."""
DISK_FULL = "No space left on device"


def command_text(command: Command) -> str:
    return redact(shlex.join(map(str, command)))


def search_path() -> str:
    """PATH, led by ortbuild's own scripts folder, which pipx and `uv tool` leave off it."""
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])


def variables_like(*beginnings: str) -> list[str]:
    return [name for name in os.environ if name.startswith(beginnings)]


def find_tool(*names: str) -> str | None:
    return next(filter(None, (shutil.which(name, path=search_path()) for name in names)), None)


def require_tool(name: str, fix: str) -> str:
    if found := find_tool(name):
        return found
    raise MissingPrerequisiteError(f"{name} is not installed.", fix)


def last_lines(text: str, count: int = 12) -> str:
    return "\n".join(text.strip().splitlines()[-count:])


def disk_is_full(output: str) -> BuildFailed:
    return BuildFailed(f"The disk is full:\n{output}", "Check the free space in the cache folder, and run again.")


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Environment | None = None,
    stdin: str = "",
    timeout: float | None = None,
    check: bool = True,
) -> subprocess.CompletedProcess[str]:
    """Run to the end and capture the output. Raises `subprocess.TimeoutExpired` after `timeout`."""
    with _started(command, cwd, env, subprocess.PIPE, subprocess.PIPE) as child:
        stdout, stderr = child.communicate(stdin, timeout)
    if check and child.returncode:
        if DISK_FULL in stdout + stderr:
            raise disk_is_full(last_lines(stdout + stderr, 3))
        raise BuildFailed(
            f"{Path(command[0]).name} exited with {child.returncode}:\n{last_lines(stdout + stderr)}",
            f"The command was: {command_text(command)}",
        )
    return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)


def stream(command: Command, *, cwd: Path, env: Environment, log_file: Path, on_line: Callable[[str], None]) -> int:
    """Run a long command, append its output to `log_file`, and return its exit code."""
    with (
        log_file.open("a", encoding="utf-8", buffering=1) as sink,
        _started(command, cwd, env, subprocess.DEVNULL, subprocess.STDOUT) as child,
    ):
        sink.write(f"$ {command_text(command)}\n")
        for line in child.stdout or ():
            sink.write(redact(line))
            on_line(line)
    return child.returncode


def pipe(command: Command, source: Path, sink: Path, timeout: float) -> subprocess.CompletedProcess[str]:
    """Run from one file into another, and capture stderr."""
    with (
        source.open("rb") as stdin,
        sink.open("wb") as stdout,
        _started(command, None, None, stdin.fileno(), subprocess.PIPE, stdout.fileno()) as child,
    ):
        stderr = child.communicate(timeout=timeout)[1]
    return subprocess.CompletedProcess(child.args, child.returncode, "", stderr)


@contextmanager
def _started(
    command: Command,
    cwd: Path | None,
    changes: Environment | None,
    stdin: int,
    stderr: int,
    stdout: int = subprocess.PIPE,
) -> Iterator[subprocess.Popen[str]]:
    merged = {**os.environ, **(changes or {}), "ORT_DISABLE_TELEMETRY": "1"}
    log.debug("$ %s", command_text(command))
    try:
        child = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env={name: value for name, value in merged.items() if value is not None},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise MissingPrerequisiteError(
            f"Cannot start {command[0]}: {error.strerror}.", "Check that it is installed and executable."
        ) from error
    with child:
        try:
            yield child
        except BaseException:
            _end_family(child.pid)
            raise


def end_marked(variable: str, value: str) -> None:
    """End what a killed ortbuild left running: the processes to which it gave this variable."""
    for each in psutil.process_iter(["environ"]):
        if (each.info["environ"] or {}).get(variable) == value:
            _end_family(each.pid)


def _end_family(pid: int) -> None:
    """End a child with its descendants, so that no compiler outlives an interrupted build."""
    try:
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.terminate()
    for member in psutil.wait_procs(family, timeout=5)[1]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
