"""Work that is shared between machines: ccache's remote storage and distcc, set by their own variables."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from ortbuild import process

_STORAGE_VARIABLE = "CCACHE_REMOTE_STORAGE"
_HOSTS_VARIABLE = "DISTCC_HOSTS"
_DEFAULT_PORTS = {"redis": 6379, "http": 80, "distcc": 3632}

_STORAGE_SERVER = re.compile(
    r"""
    \b (?P<scheme> redis | http ) ://
    (?P<credentials> [^/@\s|]* @ )?
    (?P<host> \[ [^\]]+ \] | [^/:\s|]+ )   # an IPv6 address is in brackets
    (?: : (?P<port> \d+ ) )?
    """,
    re.VERBOSE,
)
_STORAGE_FOLDER = re.compile(r"\b(?:file|redis\+unix):(?://[^/]*)?(?P<path>/[^\s|?]+)")
_DISTCC_SERVER = re.compile(
    r"""
    (?<! \S )                               # the start of an entry
    (?! localhost (?: [/,\s] | $ ) )        # this word means "compile here", and names no server
    (?P<host> \[ [^\]]+ \] | \w [\w.-]* )
    (?: : (?P<port> \d+ ) )?
    (?= [/,\s] | $ )                        # a job limit or options may follow, but not the @ of an ssh host
    """,
    re.VERBOSE,
)


def remote_storage() -> str:
    return os.environ.get(_STORAGE_VARIABLE, "")


def uses_distcc() -> bool:
    return bool(os.environ.get(_HOSTS_VARIABLE, "").strip())


def distcc_jobs() -> int:
    """Return how many jobs distcc's hosts take in all."""
    for tool in ("ccache", "distcc"):
        process.require_tool(tool, f"Install it, or unset {_HOSTS_VARIABLE}.")
    return int(process.run(["distcc", "-j"]).stdout)


def relayed_variables(local_port: Callable[[str, int], int]) -> dict[str, str]:
    """Return ccache's and distcc's variables, with each server replaced by a port on loopback.

    `local_port` takes a server's host and port, and returns the port that is relayed to it.
    """

    def relayed_address(server: re.Match[str], protocol: str = "distcc") -> str:
        host = server["host"].strip("[]")
        port = int(server["port"]) if server["port"] else _DEFAULT_PORTS[protocol]
        return f"127.0.0.1:{local_port(host, port)}"

    def relayed_storage(server: re.Match[str]) -> str:
        scheme = server["scheme"]
        credentials = server["credentials"] or ""
        return f"{scheme}://{credentials}{relayed_address(server, scheme)}"

    variables = {}
    if _STORAGE_VARIABLE in os.environ:
        variables[_STORAGE_VARIABLE] = _STORAGE_SERVER.sub(relayed_storage, os.environ[_STORAGE_VARIABLE])
    if _HOSTS_VARIABLE in os.environ:
        variables[_HOSTS_VARIABLE] = _DISTCC_SERVER.sub(relayed_address, os.environ[_HOSTS_VARIABLE])
    return variables


def shared_folders() -> list[Path]:
    """Return the folders and sockets on this machine that ccache's remote storage names."""
    return [Path(match["path"]) for match in _STORAGE_FOLDER.finditer(remote_storage())]


def cache_hits(statistics: Path, build: Path) -> tuple[int, int]:
    """Count the hits and the compiles in ccache's log. Empty slots would inflate the share, and are left out."""
    if not statistics.exists():
        return 0, 0

    # Each entry is a line `# SOURCE`, followed by one line for each counter that went up.
    _, *entries = statistics.read_text(encoding="utf-8", errors="replace").split("# ")
    hits = 0
    compiles = 0
    for entry in entries:
        source, *counters = entry.splitlines()
        is_hit = any(counter.endswith("_cache_hit") for counter in counters)
        file = build / source
        if (is_hit or "cache_miss" in counters) and file.is_file() and file.stat().st_size:
            hits += is_hit
            compiles += 1
    return hits, compiles
