"""Work that is shared between machines: ccache's remote storage and distcc, set by their own variables."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from ortbuild import process

STORAGE, HOSTS = "CCACHE_REMOTE_STORAGE", "DISTCC_HOSTS"
_STORAGE_SERVER = re.compile(r"\b(redis|http)://([^/@\s|]*@)?(\[[^\]]+\]|[^/:\s|]+)(?::(\d+))?")
_DISTCC_SERVER = re.compile(r"(?<!\S)(?!localhost(?:[/,\s]|$))(\[[^\]]+\]|\w[\w.-]*)(?::(\d+))?(?=[/,\s]|$)")
_PORTS = {"redis": 6379, "http": 80, "distcc": 3632}


def uses_distcc() -> bool:
    return bool(os.environ.get(HOSTS, "").strip())


def distcc_jobs() -> int:
    for tool in ("ccache", "distcc"):
        process.require_tool(tool, f"Install it, or unset {HOSTS}.")
    return int(process.run(["distcc", "-j"]).stdout)


def relayed_variables(local_port: Callable[[str, int], int]) -> dict[str, str]:
    """The variables with each server replaced by a port on loopback, which `local_port` chooses."""

    def storage(found: re.Match[str]) -> str:
        port = local_port(found[3].strip("[]"), int(found[4] or _PORTS[found[1]]))
        return f"{found[1]}://{found[2] or ''}127.0.0.1:{port}"

    def host(found: re.Match[str]) -> str:
        return f"127.0.0.1:{local_port(found[1].strip('[]'), int(found[2] or _PORTS['distcc']))}"

    rules = {STORAGE: (_STORAGE_SERVER, storage), HOSTS: (_DISTCC_SERVER, host)}
    return {name: pattern.sub(swap, os.environ[name]) for name, (pattern, swap) in rules.items() if name in os.environ}


def shared_folders() -> list[Path]:
    return [
        Path(path)
        for path in re.findall(r"\b(?:file|redis\+unix):(?://[^/]*)?(/[^\s|?]+)", os.environ.get(STORAGE, ""))
    ]


def cache_hits(statistics: Path, build: Path) -> tuple[int, int]:
    """Hits and compiles in ccache's log. Empty slots would flatter the share, and are not counted."""
    hits = compiles = 0
    for entry in (
        statistics.read_text(encoding="utf-8", errors="replace").split("# ")[1:] if statistics.exists() else ()
    ):
        source, *counters = entry.splitlines()
        is_hit = any(counter.endswith("_cache_hit") for counter in counters)
        if (is_hit or "cache_miss" in counters) and (build / source).is_file() and (build / source).stat().st_size:
            hits, compiles = hits + is_hit, compiles + 1
    return hits, compiles
