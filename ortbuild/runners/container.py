"""Runs in a container that has no network, runs as the calling user, has limits, and is removed afterwards."""

import codecs
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BuildFailed
from ortbuild.inputs.images.engine import Engine, engine_errors
from ortbuild.inputs.images.local import LocalImage
from ortbuild.progress import size_text
from ortbuild.results import Mode
from ortbuild.runners.base import Finished, from_shell_exit_code
from ortbuild.runners.container_limits import MEMORY_VARIABLE, container_cpus, container_memory
from ortbuild.store import Store, fingerprint

_RUN_LABEL = "ortbuild.run"
_STORE_LABEL = "ortbuild.store"
_KILLED_EXIT_CODE = 137  # 128 + SIGKILL
_TIMED_OUT_EXIT_CODE = 124  # of the `timeout` program
_NANO_CPUS_PER_CPU = 1e9


@dataclass(frozen=True)
class BindMount:
    """A file or folder of the host that appears at the same path in the container."""

    path: Path
    writable: bool


@dataclass(frozen=True)
class Container:
    """A runner that starts a new container of its image for each command."""

    engine: Engine
    image: LocalImage
    store: Store
    mode: Mode = "native"

    @property
    def machine(self) -> str:
        return f"a container of {self.image.name}"

    @property
    def memory(self) -> int:
        return container_memory(self.engine)

    @property
    def cpus(self) -> float:
        return container_cpus(self.engine)

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        executable = str(job / program) if program else "python3"
        command = ["timeout", str(timeout), executable, *arguments]
        lines: list[str] = []
        started = time.monotonic()
        exit_code = self.stream(command, cwd=job, mounts=[BindMount(job, writable=True)], env={}, on_line=lines.append)
        output = "\n".join(lines)

        # The program itself may exit with the same code.
        if exit_code == _TIMED_OUT_EXIT_CODE and time.monotonic() - started >= timeout:
            raise subprocess.TimeoutExpired(command, timeout, stderr=output)
        return subprocess.CompletedProcess(command, from_shell_exit_code(exit_code), stdout="", stderr=output)

    def stream(
        self,
        command: process.Command,
        *,
        cwd: Path,
        mounts: Sequence[BindMount],
        env: Mapping[str, str],
        on_line: Callable[[str], None],
    ) -> int:
        """Run a command, pass each line of its output to `on_line`, and return its exit code."""
        from docker.types import Mount

        docker_mounts = [
            Mount(target=str(mount.path), source=str(mount.path), type="bind", read_only=not mount.writable)
            for mount in mounts
        ]
        with self.cleanup_labels() as labels, engine_errors(f"run {self.machine}"):
            container = self.engine.client.containers.create(
                self.image.id,
                entrypoint=[str(word) for word in command],
                working_dir=str(cwd),
                environment={"HOME": "/tmp", "ORT_DISABLE_TELEMETRY": "1", **env},
                mounts=docker_mounts,
                user=self.engine.user,
                network_mode="none",
                security_opt=["label=disable"],  # otherwise SELinux needs the user's own files to be relabelled
                mem_limit=self.memory,
                memswap_limit=self.memory,
                nano_cpus=int(self.cpus * _NANO_CPUS_PER_CPU),
                labels=labels,
            )
            # Following the log instead would lose the end of the output on Docker 20.10.
            output = container.attach(stream=True)
            container.start()
            for line in _lines(output):
                on_line(line)
            exit_code = int(container.wait()["StatusCode"])
            container.reload()

        # Podman does not report an out-of-memory kill, but nothing else in the container sends SIGKILL.
        was_killed = exit_code == _KILLED_EXIT_CODE
        failed_for_memory = exit_code != 0 and container.attrs["State"].get("OOMKilled")
        if was_killed or failed_for_memory:
            raise BuildFailed(
                f"A process was killed: the container ran out of memory at its limit of {size_text(self.memory)}.",
                f"Raise {MEMORY_VARIABLE}, or lower --jobs. A compile resumes where it stopped.",
            )
        return exit_code

    @contextmanager
    def cleanup_labels(self) -> Iterator[dict[str, str]]:
        """Yield labels for new containers. Every container that has them is removed when the `with` block ends.

        Going by labels also catches a container that was being created when a signal arrived.
        """
        self._remove_abandoned_containers()
        try:
            # The scratch folder shows other processes that this run is still going on.
            with self.store.scratch() as scratch:
                yield {_RUN_LABEL: scratch.name, _STORE_LABEL: fingerprint(self.store.root)}
        finally:
            self._remove_abandoned_containers()

    def _remove_abandoned_containers(self) -> None:
        """Remove this store's containers whose run is over.

        That includes those of an ortbuild that was killed, which would keep their workspace locked.
        """
        from docker.errors import APIError

        api = self.engine.client.api
        store_label = f"{_STORE_LABEL}={fingerprint(self.store.root)}"
        with engine_errors("remove the container"):
            for container in api.containers(all=True, filters={"label": store_label}):
                if not self.store.is_running(container["Labels"][_RUN_LABEL]):
                    with suppress(APIError):  # it is already being removed
                        api.remove_container(container["Id"], force=True, v=True)


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yield each line of a byte stream as soon as its newline has arrived. The last one may have none."""
    unfinished_line = ""
    for text in codecs.iterdecode(chunks, "utf-8", errors="replace"):
        *lines, unfinished_line = (unfinished_line + text).split("\n")
        yield from lines
    if unfinished_line:
        yield unfinished_line
