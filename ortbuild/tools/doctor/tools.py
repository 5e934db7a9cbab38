"""The build and proof tools of this machine, and how to get the others."""

import subprocess
from contextlib import suppress
from dataclasses import dataclass

from ortbuild import process

_TOOLS = (
    (("c++", "g++", "clang++", "cl"), "source builds", "apt install g++; on Windows, Visual Studio Build Tools"),
    (("patch",), "source builds", "apt install patch; on Windows, Git for Windows"),
    (("git",), "sources from git", "apt install git"),
    (("ccache",), "reusing compiles", "apt install ccache"),
    (("nvcc",), "CUDA source builds", "install NVIDIA's CUDA toolkit, or set `sdks: fetched`"),
    (("aarch64-linux-gnu-g++",), "source builds for 64-bit Arm", "apt install g++-aarch64-linux-gnu"),
    (("arm-linux-gnueabihf-g++",), "source builds for 32-bit Arm", "apt install g++-arm-linux-gnueabihf"),
    (("qemu-aarch64", "qemu-aarch64-static"), "proofs for 64-bit Arm", "apt install qemu-user"),
    (("qemu-arm", "qemu-arm-static"), "proofs for 32-bit Arm", "apt install qemu-user"),
    (("wine", "wine64"), "proofs for Windows", "apt install wine wine64"),
    (("ssh",), "proofs on a device", "apt install openssh-client"),
)


@dataclass(frozen=True)
class Tool:
    name: str
    path: str | None
    purpose: str
    get: str


def find_tools() -> tuple[Tool, ...]:
    tools = [Tool(names[0], process.find_tool(*names), purpose, get) for names, purpose, get in _TOOLS]
    return (*tools, Tool("container engine", _running_engine(), "containers", "install and start Docker or Podman"))


def _running_engine() -> str | None:
    """A client alone is not an engine."""
    for client in filter(None, map(process.find_tool, ("docker", "podman"))):
        with suppress(subprocess.TimeoutExpired):
            if process.run([client, "version"], timeout=5, check=False).returncode == 0:
                return client
    return None
