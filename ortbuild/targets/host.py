"""The `host` target, which describes this machine."""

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
from ortbuild.platforms import PLATFORMS
from ortbuild.targets.profile import Target
from ortbuild.targets.versions import numbers

_SYSTEMS = {kind.sys_platform: name for name, kind in PLATFORMS.items()}
_ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
_LDCONFIG_LINE = re.compile(r"^\s+(?P<name>\S+) \(.*\) => (?P<path>.+)$", re.MULTILINE)


@cache
def host() -> Target:
    system = _SYSTEMS.get(sys.platform)
    arch = _architecture()
    if system is None or arch is None:
        raise MissingPrerequisiteError(
            f"ortbuild does not know this kind of machine ({sysconfig.get_platform()}).",
            "Use Linux, macOS or Windows on x86-64 or Arm.",
        )

    settings: dict[str, Any] = {"os": system, "arch": arch}
    if system == "linux":
        settings.update(_linux_settings())
    elif system == "macos":
        release, _, _ = platform.mac_ver()
        settings["macos"] = release

    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return Target(name="host", base="host", description="This machine", python=python, any_python=True, **settings)


def _architecture() -> str | None:
    machine = platform.machine().lower()
    # A 32-bit Pi OS often runs on a 64-bit kernel, so the interpreter's word size decides.
    is_32_bit = sys.maxsize < 2**32
    if not is_32_bit:
        return _ARCHITECTURES.get(machine)
    if machine.startswith(("arm", "aarch")):
        return "armv7l"
    return None


def _linux_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {"page_size": mmap.PAGESIZE}
    libc, libc_version = platform.libc_ver()
    if libc != "glibc":
        settings["libc"] = "musl"
        return settings

    libraries = loader_libraries()
    settings["glibc"] = libc_version
    settings["libraries"] = tuple(libraries)
    if "libstdc++.so.6" in libraries:
        libstdcxx = libraries["libstdc++.so.6"].read_bytes()
        settings["glibcxx"] = _highest_symbol_version(libstdcxx, "GLIBCXX")
        settings["cxxabi"] = _highest_symbol_version(libstdcxx, "CXXABI")
    return settings


def _highest_symbol_version(library: bytes, family: str) -> str | None:
    """Return the highest number among the library's strings of the form `FAMILY_1.2.3`."""
    pattern = rf"\0{family}_([\d.]+)(?=\0)".encode()
    versions = [version.decode() for version in re.findall(pattern, library)]
    return max(versions, key=numbers, default=None)


@cache
def loader_libraries() -> dict[str, Path]:
    """Return the readable libraries in the cache of the Linux loader, by name."""
    ldconfig = process.find_tool("ldconfig", "/sbin/ldconfig")
    if not ldconfig:
        return {}

    listing = process.run([ldconfig, "-p"], check=False).stdout
    libraries: dict[str, Path] = {}
    for line in _LDCONFIG_LINE.finditer(listing):
        if os.access(line["path"], os.R_OK):
            libraries.setdefault(line["name"], Path(line["path"]))
    return libraries
