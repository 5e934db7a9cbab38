"""The container engine: Docker, rootless Docker, or Podman through its socket."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ortbuild.errors import BuildFailed, MissingPrerequisiteError

if TYPE_CHECKING:
    from docker import DockerClient

_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64", "arm": "armv7l"}
_FIX = "Start Docker or `podman system service`, or set DOCKER_HOST to its socket."


def architecture_name(name: str) -> str:
    return _ARCHITECTURES.get(name, name)


@dataclass(frozen=True)
class Engine:
    client: "DockerClient"
    address: str
    facts: dict[str, Any]

    @property
    def arch(self) -> str:
        return architecture_name(self.facts["Architecture"])

    @property
    def user(self) -> str:
        """The calling user, as a container knows them: a rootless engine makes them root."""
        rootless = any("rootless" in option for option in self.facts.get("SecurityOptions") or ())
        return "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"


def connect() -> Engine:
    if os.name == "nt":
        raise MissingPrerequisiteError("Container builds need Linux or macOS.", "Run ortbuild in WSL.")
    import docker  # slow to import, and most builds do without it

    problem = "there is no socket at the usual places"
    for address in _addresses():
        if not address.startswith("unix://"):
            message = f"DOCKER_HOST is {address}, and a remote engine cannot mount this machine's cache."
            raise MissingPrerequisiteError(message, "Run ortbuild on that machine.")
        try:
            client = docker.DockerClient(address, version="auto", timeout=600)
            return Engine(client, address, client.info())
        except (docker.errors.DockerException, OSError) as error:
            denied = "Permission denied" in str(error)
            problem = f"{address} {'is not open to this user' if denied else 'does not answer'}"
    raise MissingPrerequisiteError(f"No container engine answers: {problem}.", _FIX)


def _addresses() -> list[str]:
    if chosen := os.environ.get("DOCKER_HOST") or os.environ.get("CONTAINER_HOST"):
        return [chosen]
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    sockets = [Path("/var/run/docker.sock"), runtime / "docker.sock", Path.home() / ".docker/run/docker.sock"]
    sockets += [runtime / "podman/podman.sock", Path("/run/podman/podman.sock")]
    return [f"unix://{socket}" for socket in sockets if os.access(socket, os.F_OK)]


@contextmanager
def asking(what: str, fix: str = "Check the engine with `docker info`.") -> Iterator[None]:
    """Turn the SDK's errors into ours."""
    from docker.errors import DockerException
    from requests import RequestException

    try:
        yield
    except (DockerException, RequestException) as error:
        raise BuildFailed(f"Cannot {what}: {getattr(error, 'explanation', None) or error}", fix) from error
