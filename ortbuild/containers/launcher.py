"""Starts ortbuild inside a container, with the files and servers that the work needs."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.compiler import sharing
from ortbuild.containers.choice import BuildContainer
from ortbuild.containers.cibuildwheel import run_cibuildwheel
from ortbuild.containers.job import RESULT_FILE, Job, Request, Result, Task, read_result, replay_log_record
from ortbuild.errors import BuildFailed
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.process import last_lines
from ortbuild.progress import log
from ortbuild.runners import relay
from ortbuild.runners.container import BindMount, Container

_ORTBUILD_PACKAGE = Path(__file__).resolve().parents[1]
_SYSTEM_LIBRARY_FOLDER = re.compile(r"(/usr)?(/local)?/lib(64)?(/[\w-]+-linux-gnu\w*)?")
_FIRST_RELAY_PORT = 47000
_LINES_IN_ERROR = 12


@dataclass(frozen=True)
class _Relays:
    """The relays through which the container reaches the compiler cache's and distcc's servers."""

    folder: Path
    socket_files: dict[int, Path]
    """The socket file behind each loopback port of the container."""
    variables: dict[str, str]
    """The environment variables that point the tools at those ports."""


class _WorkerOutput:
    """Logs the container's output, and keeps the last lines for an error message."""

    def __init__(self) -> None:
        self._recent_lines: deque[str] = deque(maxlen=_LINES_IN_ERROR)

    def add_line(self, line: str) -> None:
        if replay_log_record(line):
            return
        line = line.rstrip()
        self._recent_lines.append(line)
        log.debug("%s", line)

    def tail(self) -> str:
        return last_lines(os.linesep.join(self._recent_lines))


def run_in_container(
    place: BuildContainer, fetcher: Fetcher, task: Task[Result], requests: Sequence[Request], result_type: type[Result]
) -> Generator[Result, None, None]:
    """Run `task` on each request in the container, and yield the results in order.

    If a request fails, the results of the earlier ones are yielded before its error is raised.
    """
    container = place.container
    store = fetcher.store
    output = _WorkerOutput()

    with store.scratch() as scratch, _open_relays() as relays:
        job = Job(
            task=task,
            requests={request.python: request for request in requests},
            store=store.root,
            pins=fetcher.used,
            relays=relays.socket_files,
            tools=place.tools,
        )
        job_file = scratch / "job"
        job.save(job_file)

        command = [*process.python_module(f"{__package__}.worker", place.python), str(job_file)]
        mounts = _mounts(place.readable_paths, cache=store.root, sockets=relays.folder)
        env = {**relays.variables, "PYTHONPATH": str(_ORTBUILD_PACKAGE.parent), "PYTHONNOUSERSITE": "1"}

        if place.uses_cibuildwheel:
            log.info("Building in %s through cibuildwheel", container.image.name)
            run_cibuildwheel(
                container,
                command,
                result_files={request.python: request.folder / RESULT_FILE for request in requests},
                mounts=mounts,
                env=env,
                scratch=scratch,
                on_line=output.add_line,
            )
            for request in requests:
                yield _require_result(request, result_type, container, output)
        else:
            log.info("Building in %s", container.image.name)
            for request in requests:
                worker_command = [*command, request.python]
                container.stream(worker_command, cwd=scratch, mounts=mounts, env=env, on_line=output.add_line)
                yield _require_result(request, result_type, container, output)


def _require_result(request: Request, result_type: type[Result], container: Container, output: _WorkerOutput) -> Result:
    result = read_result(request, result_type)
    if result is None:
        raise BuildFailed(
            f"The build did not finish in {container.machine}:\n{output.tail()}",
            "The image needs glibc 2.28 or later, and the engine must be able to mount the cache folder.",
        )
    return result


def _mounts(recipe_paths: Sequence[Path], *, cache: Path, sockets: Path) -> list[BindMount]:
    """Return one mount for each path. A path that is both read and written is writable."""
    readable_paths = [_ORTBUILD_PACKAGE]
    for path in recipe_paths:
        # A system folder in `lib_paths` is not mounted, since it would hide the image's own libraries.
        if not _SYSTEM_LIBRARY_FOLDER.fullmatch(path.as_posix()):
            readable_paths.append(path)

    mounts = {}
    for path in readable_paths:
        if not path.is_relative_to(cache):
            mounts[path] = BindMount(path, writable=False)
    for path in [cache, sockets, *sharing.shared_folders()]:
        mounts[path] = BindMount(path, writable=True)
    return list(mounts.values())


@contextmanager
def _open_relays() -> Iterator[_Relays]:
    socket_files: dict[int, Path] = {}
    # The path of a socket file must be short, so these are not kept in the cache.
    with tempfile.TemporaryDirectory(prefix="ortbuild-") as temporary, ExitStack() as listeners:
        folder = Path(temporary).resolve()

        def open_relay(server: str, port: int) -> int:
            container_port = _FIRST_RELAY_PORT + len(socket_files)
            socket_file = folder / str(container_port)
            socket_files[container_port] = socket_file
            listeners.enter_context(relay.host_side(socket_file, (server, port)))
            return container_port

        variables = sharing.relayed_variables(open_relay)
        yield _Relays(folder, socket_files, variables)
