"""Hands orders to ortbuild inside a container, with the files and servers that they name."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import ortbuild
from ortbuild.errors import BuildFailed
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.pipeline.containers.cibuildwheel import run_cibuildwheel
from ortbuild.pipeline.containers.job import RESULT, Job, outcome_of, replay
from ortbuild.pipeline.containers.site import Site
from ortbuild.pipeline.producing import Order, Product
from ortbuild.plan import Plan
from ortbuild.process import last_lines
from ortbuild.progress import log
from ortbuild.runners.relay import outer_end
from ortbuild.source import sharing
from ortbuild.source.jobs import fitting_jobs

_PACKAGE = Path(ortbuild.__file__).resolve().parent
_SYSTEM_LIBRARIES = re.compile(r"(/usr)?(/local)?/lib(64)?(/[\w-]+-linux-gnu\w*)?")
_FIRST_RELAY_PORT = 47000


def produce_in(site: Site, plan: Plan, fetcher: Fetcher, orders: Sequence[Order]) -> Generator[Product, None, None]:
    """In their order. Those that were finished come before the error of a later one."""
    container, store = site.container, fetcher.store
    if not sharing.uses_distcc():  # a container sees all of the host's cores and memory, whatever its limits
        plan = replace(plan, jobs=plan.jobs or fitting_jobs(plan.providers, int(container.cpus), container.memory))
    tail: deque[str] = deque(maxlen=12)

    def on_line(line: str) -> None:
        if not replay(line):
            tail.append(line.rstrip())
            log.debug("%s", tail[-1])

    with store.scratch() as scratch, _relays() as (sockets, relays, variables):
        Job(plan, {order.python: order for order in orders}, store.root, fetcher.used, relays).save(scratch / "job")
        # Mounted, a system folder in `lib_paths` would take the place of the image's own libraries.
        own = [path for path in plan.recipe.local_paths() if not _SYSTEM_LIBRARIES.fullmatch(path.as_posix())]
        readable = [path for path in (_PACKAGE, *own) if not path.is_relative_to(store.root)]
        mounts = dict.fromkeys(readable, False) | dict.fromkeys([store.root, sockets, *sharing.shared_folders()], True)
        env = variables | {"PYTHONPATH": str(_PACKAGE.parent), "PYTHONNOUSERSITE": "1"}
        command = [str(site.python), "-P", "-m", f"{__package__}.inside", str(scratch / "job")]
        log.info("Building in %s%s", container.image.name, " through cibuildwheel" if site.uses_cibuildwheel else "")
        if site.uses_cibuildwheel:
            results = {order.python: order.folder / RESULT for order in orders}
            run_cibuildwheel(container, results, command, mounts, env, scratch, on_line)
        for order in orders:
            if not site.uses_cibuildwheel:
                container.stream([*command, order.python], scratch, mounts, env, on_line)
            if not (product := outcome_of(order)):
                raise BuildFailed(
                    f"The build did not run to its end in {container.machine}:\n{last_lines(os.linesep.join(tail))}",
                    "The image needs glibc 2.28 or later, and the engine must be able to mount the cache folder.",
                )
            yield product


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
