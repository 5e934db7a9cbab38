"""Runs in a container: no network, as the calling user, within limits, and gone afterwards."""

import codecs
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BadInput, BuildFailed
from ortbuild.inputs.engine import Engine, asking
from ortbuild.inputs.images import ReadyImage
from ortbuild.progress import size_text
from ortbuild.results import Mode
from ortbuild.runners.base import Finished
from ortbuild.store import Store, fingerprint

_RUN, _STORE = "ortbuild.run", "ortbuild.store"
MEMORY, CPUS = "ORTBUILD_CONTAINER_MEMORY", "ORTBUILD_CONTAINER_CPUS"
Mounts = Mapping[Path, bool]
"""Files and folders that appear at their own paths, and whether they may be written."""


def container_memory(engine: Engine) -> int:
    """By default a tenth is left, so that the kernel kills a compiler and not something outside."""
    text = os.environ.get(MEMORY, "").strip()
    if not text:
        return int(engine.facts["MemTotal"] * 0.9)
    size = re.fullmatch(r"(\d+(?:\.\d+)?) *([mg])i?b?", text.lower())
    if not size or not float(size[1]):
        raise BadInput(f"{MEMORY} is {text!r}.", "Give a size with its unit, such as 8G or 512M.")
    return int(float(size[1]) * (2**30 if size[2] == "g" else 2**20))


def container_cpus(engine: Engine) -> float:
    text = os.environ.get(CPUS, "").strip() or str(engine.facts["NCPU"])
    if not re.fullmatch(r"\d+(\.\d+)?", text) or not float(text):
        raise BadInput(f"{CPUS} is {text!r}.", "Give a number of cores, such as 4.")
    return float(min(float(text), engine.facts["NCPU"]))


@dataclass(frozen=True)
class Container:
    engine: Engine
    image: ReadyImage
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

    def stream(
        self,
        command: process.Command,
        cwd: Path,
        mounts: Mounts,
        env: Mapping[str, str],
        on_line: Callable[[str], None],
    ) -> int:
        from docker.types import LogConfig, Mount

        with self.claimed() as labels, asking(f"run {self.machine}"):
            container = self.engine.client.containers.create(
                self.image.id,
                entrypoint=[str(word) for word in command],
                working_dir=str(cwd),
                environment={"HOME": "/tmp", "ORT_DISABLE_TELEMETRY": "1", **env},
                mounts=[Mount(str(path), str(path), "bind", read_only=not write) for path, write in mounts.items()],
                user=self.engine.user,
                network_mode="none",
                security_opt=["label=disable"],  # SELinux would have the user's own files relabelled
                mem_limit=self.memory,
                memswap_limit=self.memory,
                nano_cpus=int(self.cpus * 1e9),
                labels=labels,
                log_config=LogConfig(type="json-file"),
            )
            container.start()
            rest = ""
            for text in codecs.iterdecode(container.logs(stream=True, follow=True), "utf-8", "replace"):
                *lines, rest = (rest + text).split("\n")
                for line in lines:
                    on_line(line)
            code = int(container.wait()["StatusCode"])
            container.reload()
        # Podman does not report the kill, but nothing else sends SIGKILL in here.
        if code == 137 or (code and container.attrs["State"].get("OOMKilled")):
            raise self.out_of_memory()
        return code

    def out_of_memory(self) -> BuildFailed:
        return BuildFailed(
            f"A process was killed: the container ran out of memory at its limit of {size_text(self.memory)}.",
            f"Raise {MEMORY}, or lower --jobs. A compile resumes where it stopped.",
        )

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        lines: list[str] = []
        command = ["timeout", str(timeout), str(job / program) if program else "python3", *arguments]
        code = self.stream(command, job, {job: True}, {}, lines.append)
        return subprocess.CompletedProcess(command, code, "", "\n".join(lines))

    @contextmanager
    def claimed(self) -> Iterator[dict[str, str]]:
        """Labels. Whatever carries them is removed at the end, even if a signal came as it was created."""
        self._remove_abandoned()
        try:
            with self.store.scratch() as claim:
                yield {_RUN: claim.name, _STORE: fingerprint(self.store.root)}
        finally:
            self._remove_abandoned()

    def _remove_abandoned(self) -> None:
        """Also those of an ortbuild that was killed, which would keep their workspace locked."""
        from docker.errors import APIError

        api, ours = self.engine.client.api, f"{_STORE}={fingerprint(self.store.root)}"
        with asking("remove the container"):
            for found in api.containers(all=True, filters={"label": ours}):
                if not self.store.is_running(found["Labels"][_RUN]):
                    with suppress(APIError):  # its removal is under way
                        api.remove_container(found["Id"], force=True, v=True)
