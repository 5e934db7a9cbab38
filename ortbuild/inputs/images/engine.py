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
_TIMEOUT_SECONDS = 600


def architecture_name(name: str) -> str:
    """Translate the engine's name for an architecture into ortbuild's."""
    return _ARCHITECTURES.get(name, name)


@dataclass(frozen=True)
class Engine:
    client: "DockerClient"
    address: str
    info: dict[str, Any]
    """What `docker info` reports."""

    @property
    def arch(self) -> str:
        return architecture_name(self.info["Architecture"])

    @property
    def user(self) -> str:
        """Return the calling user's `uid:gid` inside a container. A rootless engine maps that user to root."""
        security_options = self.info.get("SecurityOptions") or []
        if any("rootless" in option for option in security_options):
            return "0:0"
        return f"{os.getuid()}:{os.getgid()}"


def connect() -> Engine:
    """Return the first local engine that answers."""
    if os.name == "nt":
        raise MissingPrerequisiteError("Container builds need Linux or macOS.", "Run ortbuild in WSL.")
    import docker  # slow to import, and most builds do not need it

    problem = "there is no socket at the usual places"
    for address in _candidate_addresses():
        if not address.startswith("unix://"):
            raise MissingPrerequisiteError(
                f"DOCKER_HOST is {address}, and a remote engine cannot mount this machine's cache.",
                "Run ortbuild on that machine.",
            )

        try:
            client = docker.DockerClient(address, version="auto", timeout=_TIMEOUT_SECONDS)
            return Engine(client, address, client.info())
        except (docker.errors.DockerException, OSError) as error:
            if "Permission denied" in str(error):
                problem = f"this user has no permission to use {address}"
            else:
                problem = f"{address} does not answer"

    raise MissingPrerequisiteError(
        f"No container engine answers: {problem}.",
        "Start Docker or `podman system service`, or set DOCKER_HOST to its socket.",
    )


def _candidate_addresses() -> list[str]:
    """Return the address that the user has set, or else each of the usual sockets that exists."""
    for variable in ("DOCKER_HOST", "CONTAINER_HOST"):
        address = os.environ.get(variable)
        if address:
            return [address]

    runtime_folder = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    sockets = [
        Path("/var/run/docker.sock"),
        runtime_folder / "docker.sock",
        Path.home() / ".docker/run/docker.sock",
        runtime_folder / "podman/podman.sock",
        Path("/run/podman/podman.sock"),
    ]
    return [f"unix://{socket}" for socket in sockets if os.access(socket, os.F_OK)]


@contextmanager
def engine_errors(action: str, fix: str = "Check the engine with `docker info`.") -> Iterator[None]:
    """Turn an error of the Docker SDK into a `BuildFailed` that says "Cannot <action>"."""
    from docker.errors import DockerException
    from requests import RequestException

    try:
        yield
    except (DockerException, RequestException) as error:
        cause = getattr(error, "explanation", None) or error
        raise BuildFailed(f"Cannot {action}: {cause}", fix) from error
