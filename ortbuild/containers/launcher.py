"""Starts ortbuild inside a container, with the files and servers that the work needs."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ortbuild.containers.choice import BuildContainer
from ortbuild.containers.cibuildwheel import run_cibuildwheel
from ortbuild.containers.job import RESULT_FILE, Job, Request, Result, Task, read_result, replay
from ortbuild.errors import BuildFailed
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.process import last_lines
from ortbuild.progress import log
from ortbuild.runners.container import Mounts
from ortbuild.runners.relay import outer_end
from ortbuild.stages.source import sharing

_PACKAGE = Path(__file__).resolve().parents[1]
_SYSTEM_LIBRARIES = re.compile(r"(/usr)?(/local)?/lib(64)?(/[\w-]+-linux-gnu\w*)?")
_FIRST_RELAY_PORT = 47000


def run_in_container(
    place: BuildContainer, fetcher: Fetcher, task: Task[Result], requests: Sequence[Request], result_type: type[Result]
) -> Generator[Result, None, None]:
    """The results in the requests' order. Those that were finished come before the error of a later one."""
    container = place.container
    store = fetcher.store
    tail: deque[str] = deque(maxlen=12)

    def on_line(line: str) -> None:
        if not replay(line):
            tail.append(line.rstrip())
            log.debug("%s", tail[-1])

    with store.scratch() as scratch, _relays() as (sockets, relays, variables):
        job = Job(task, {request.python: request for request in requests}, store.root, fetcher.used, relays)
        job.save(scratch / "job")
        mounts = _mounts(place.readable_paths, store.root, sockets)
        env = variables | {"PYTHONPATH": str(_PACKAGE.parent), "PYTHONNOUSERSITE": "1"}
        command = [str(place.python), "-P", "-m", f"{__package__}.worker", str(scratch / "job")]
        log.info("Building in %s%s", container.image.name, " through cibuildwheel" if place.uses_cibuildwheel else "")
        if place.uses_cibuildwheel:
            result_files = {request.python: request.folder / RESULT_FILE for request in requests}
            run_cibuildwheel(container, result_files, command, mounts, env, scratch, on_line)
        for request in requests:
            if not place.uses_cibuildwheel:
                container.stream([*command, request.python], scratch, mounts, env, on_line)
            result = read_result(request, result_type)
            if result is None:
                raise BuildFailed(
                    f"The build did not run to its end in {container.machine}:\n{last_lines(os.linesep.join(tail))}",
                    "The image needs glibc 2.28 or later, and the engine must be able to mount the cache folder.",
                )
            yield result


def _mounts(recipe_paths: Sequence[Path], cache: Path, sockets: Path) -> Mounts:
    # Mounted, a system folder in `lib_paths` would take the place of the image's own libraries.
    own_paths = [path for path in recipe_paths if not _SYSTEM_LIBRARIES.fullmatch(path.as_posix())]
    readable = [path for path in (_PACKAGE, *own_paths) if not path.is_relative_to(cache)]
    writable = [cache, sockets, *sharing.shared_folders()]
    return dict.fromkeys(readable, False) | dict.fromkeys(writable, True)


@contextmanager
def _relays() -> Iterator[tuple[Path, dict[int, Path], dict[str, str]]]:
    """A socket file's path must be short, so these do not lie in the cache."""
    relays: dict[int, Path] = {}
    with tempfile.TemporaryDirectory(prefix="ortbuild-") as name, ExitStack() as servers:
        folder = Path(name).resolve()

        def open_relay(server: str, port: int) -> int:
            local = _FIRST_RELAY_PORT + len(relays)
            relays[local] = folder / str(local)
            servers.enter_context(outer_end(relays[local], (server, port)))
            return local

        yield folder, relays, sharing.relayed_variables(open_relay)
