"""The programs that builds and proofs use: which of them this machine has, and how to get the others."""

import subprocess
from dataclasses import dataclass
from typing import NamedTuple

from ortbuild import process

_ENGINE_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Tool:
    """A program as doctor reports it. The field names are the keys of the JSON output."""

    name: str
    path: str | None
    """None if this machine does not have it."""
    purpose: str
    get: str
    """How to install it."""


class _KnownTool(NamedTuple):
    commands: tuple[str, ...]
    """Any of these will do. The first is the name that is reported."""
    purpose: str
    how_to_install: str


_KNOWN_TOOLS = (
    _KnownTool(
        commands=("c++", "g++", "clang++", "cl"),
        purpose="source builds",
        how_to_install="apt install g++; on Windows, Visual Studio Build Tools",
    ),
    _KnownTool(("patch",), "source builds", "apt install patch; on Windows, Git for Windows"),
    _KnownTool(("git",), "sources from git", "apt install git"),
    _KnownTool(("ccache",), "reusing compiles", "apt install ccache"),
    _KnownTool(("nvcc",), "CUDA source builds", "install NVIDIA's CUDA toolkit, or set `sdks: fetched`"),
    _KnownTool(("aarch64-linux-gnu-g++",), "source builds for 64-bit Arm", "apt install g++-aarch64-linux-gnu"),
    _KnownTool(("arm-linux-gnueabihf-g++",), "source builds for 32-bit Arm", "apt install g++-arm-linux-gnueabihf"),
    _KnownTool(("qemu-aarch64", "qemu-aarch64-static"), "proofs for 64-bit Arm", "apt install qemu-user"),
    _KnownTool(("qemu-arm", "qemu-arm-static"), "proofs for 32-bit Arm", "apt install qemu-user"),
    _KnownTool(("wine", "wine64"), "proofs for Windows", "apt install wine wine64"),
    _KnownTool(("ssh",), "proofs on a device", "apt install openssh-client"),
)


def find_tools() -> tuple[Tool, ...]:
    """Return every known tool, with its path if this machine has it."""
    tools = []
    for known in _KNOWN_TOOLS:
        path = process.find_tool(*known.commands)
        tools.append(Tool(name=known.commands[0], path=path, purpose=known.purpose, get=known.how_to_install))

    engine = Tool(
        name="container engine",
        path=_client_of_running_engine(),
        purpose="containers",
        get="install and start Docker or Podman",
    )
    return (*tools, engine)


def _client_of_running_engine() -> str | None:
    """Return the path of Docker's or Podman's client if its engine answers. A client alone is of no use."""
    for command in ("docker", "podman"):
        client = process.find_tool(command)
        if client and _engine_answers(client):
            return client
    return None


def _engine_answers(client: str) -> bool:
    try:
        result = process.run([client, "version"], timeout=_ENGINE_TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return False
    return result.returncode == 0
