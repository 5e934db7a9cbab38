"""The `host` target: this machine, as found."""

import mmap
import os
import platform
import re
import sys
import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.targets.profile import Target, numbers

_SYSTEMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}
_ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


@cache
def host() -> Target:
    machine = platform.machine().lower()
    arch = _ARCHITECTURES.get(machine)
    # A 32-bit Pi OS often runs a 64-bit kernel, so the interpreter has the last word.
    if sys.maxsize < 2**32:
        arch = "armv7l" if machine.startswith(("arm", "aarch")) else None
    if arch is None or sys.platform not in _SYSTEMS:
        raise MissingPrerequisiteError(
            f"ortbuild does not know this kind of machine ({sysconfig.get_platform()}).",
            "Use Linux, macOS or Windows on x86-64 or Arm.",
        )
    facts: dict[str, Any] = {"os": _SYSTEMS[sys.platform], "arch": arch}
    if facts["os"] == "linux":
        facts |= _linux_facts() | {"page_size": mmap.PAGESIZE}
    elif facts["os"] == "macos":
        facts["macos"] = platform.mac_ver()[0]
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return Target(name="host", base="host", description="This machine", python=python, any_python=True, **facts)


def _linux_facts() -> dict[str, Any]:
    family, version = platform.libc_ver()
    if family != "glibc":
        return {"libc": "musl"}
    libraries = loader_libraries()
    facts: dict[str, Any] = {"glibc": version, "libraries": tuple(libraries)}
    if libstdcxx := libraries.get("libstdc++.so.6"):
        content = libstdcxx.read_bytes()
        for key in ("glibcxx", "cxxabi"):
            defined = re.findall(rf"\0{key.upper()}_([\d.]+)(?=\0)".encode(), content)
            facts[key] = max((number.decode() for number in defined), key=numbers, default=None)
    return facts


@cache
def loader_libraries() -> dict[str, Path]:
    """The libraries in the Linux loader's cache."""
    ldconfig = process.find_tool("ldconfig", "/sbin/ldconfig")
    listing = process.run([ldconfig, "-p"], check=False).stdout if ldconfig else ""
    found: dict[str, Path] = {}
    for name, path in re.findall(r"^\s+(\S+) \(.*\) => (.+)$", listing, re.MULTILINE):
        if os.access(path, os.R_OK):
            found.setdefault(name, Path(path))
    return found
