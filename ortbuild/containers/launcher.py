"""Starts ortbuild inside a container, with the files and servers that the work needs."""

import pickle
import re
import tempfile
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from pathlib import Path

from ortbuild import process
from ortbuild.artifacts.runtime import BuildRequest
from ortbuild.compiler import sharing
from ortbuild.containers.choice import BuildContainer
from ortbuild.containers.cibuildwheel import run_cibuildwheel
from ortbuild.containers.job import RESULT_FILE, BuildResult, Job, Task, read_result, replay_log_record
from ortbuild.errors import BuildFailed
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.progress import log
from ortbuild.runners import relay
from ortbuild.runners.container import BindMount

_ORTBUILD_PACKAGE = Path(__file__).resolve().parents[1]
_SYSTEM_LIBRARY_FOLDER = re.compile(r"(/usr)?(/local)?/lib(64)?(/[\w-]+-linux-gnu\w*)?")
_FIRST_RELAY_PORT = 47000
_LINES_IN_ERROR = 12


def run_in_container(
    place: BuildContainer, fetcher: Fetcher, task: Task, requests: Sequence[BuildRequest]
) -> Generator[BuildResult, None, None]:
    """Run `task` on each request in the container, and yield the results in order.

    If a request fails, the results of the earlier ones are yielded before its error is raised.
    """
    container = place.container
    store = fetcher.store
    recent_lines: deque[str] = deque(maxlen=_LINES_IN_ERROR)

    def on_line(line: str) -> None:
        if not replay_log_record(line):
            recent_lines.append(line.rstrip())
            log.debug("%s", line.rstrip())

    # The path of a socket file must be short, so these are not kept in the cache.
    with store.scratch() as scratch, tempfile.TemporaryDirectory(prefix="ortbuild-") as short, ExitStack() as relays:
        sockets = Path(short).resolve()
        socket_files, variables = _open_relays(sockets, relays)
        by_python = {request.python: request for request in requests}
        job_file = scratch / "job"
        job_file.write_bytes(pickle.dumps(Job(task, by_python, store.root, fetcher.used, socket_files, place.tools)))

        command = [*process.python_module(f"{__package__}.worker", place.python), str(job_file)]
        mounts = _mounts(place.readable_paths, cache=store.root, sockets=sockets)
        env = {**variables, "PYTHONPATH": str(_ORTBUILD_PACKAGE.parent), "PYTHONNOUSERSITE": "1"}

        uses_cibuildwheel = place.builder.manylinux_pythons
        log.info("Building in %s%s", container.image.name, " through cibuildwheel" if uses_cibuildwheel else "")
        if uses_cibuildwheel:
            results = {request.python: request.folder / RESULT_FILE for request in requests}
            run_cibuildwheel(container, command, results, mounts=mounts, env=env, scratch=scratch, on_line=on_line)

        for request in requests:
            if not uses_cibuildwheel:
                container.stream([*command, request.python], cwd=scratch, mounts=mounts, env=env, on_line=on_line)
            result = read_result(request)
            if result is None:
                tail = process.last_lines("\n".join(recent_lines))
                raise BuildFailed(
                    f"The build did not finish in {container.machine}:\n{tail}",
                    "The image needs glibc 2.28 or later, and the engine must be able to mount the cache folder.",
                )
            yield result


def _mounts(recipe_paths: Sequence[Path], *, cache: Path, sockets: Path) -> list[BindMount]:
    """Return one mount for each path. A path that is both read and written is writable."""
    mounts = {}
    for path in [_ORTBUILD_PACKAGE, *recipe_paths]:
        # A system folder in `lib_paths` is not mounted, since it would hide the image's own libraries.
        if not _SYSTEM_LIBRARY_FOLDER.fullmatch(path.as_posix()) and not path.is_relative_to(cache):
            mounts[path] = BindMount(path, writable=False)
    for path in [cache, sockets, *sharing.shared_folders()]:
        mounts[path] = BindMount(path, writable=True)
    return list(mounts.values())


def _open_relays(folder: Path, relays: ExitStack) -> tuple[dict[int, Path], dict[str, str]]:
    """Open the relays through which the container reaches the compiler cache's and distcc's servers.

    Return the socket file behind each loopback port of the container, and the variables that point the tools there.
    """
    socket_files: dict[int, Path] = {}

    def open_relay(server: str, port: int) -> int:
        container_port = _FIRST_RELAY_PORT + len(socket_files)
        socket_files[container_port] = folder / str(container_port)
        relays.enter_context(relay.host_side(socket_files[container_port], (server, port)))
        return container_port

    return socket_files, sharing.relayed_variables(open_relay)
