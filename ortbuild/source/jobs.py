"""How many compilers this machine can feed."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from ortbuild.source.sharing import distcc_jobs, uses_distcc

_GIB = 2**30
_CGROUP = Path("/sys/fs/cgroup")


def job_count(providers: tuple[str, ...]) -> int:
    return distcc_jobs() if uses_distcc() else fitting_jobs(providers, usable_cores(), usable_memory())


def fitting_jobs(providers: tuple[str, ...], cores: int, memory: int) -> int:
    # The largest C++ files take about 2 GiB each, and nvcc up to 6.
    per_job = (6 if {"cuda", "tensorrt"} & set(providers) else 2) * _GIB
    return max(1, min(cores, memory // per_job))


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [int(words[0]) // int(words[1]) for words in _limits("cpu.max")]
    return max(1, min([cores, *quotas]))


def usable_memory() -> int:
    """A container sees all of the host's memory, so its control group has a say."""
    limits = [int(words[0]) for name in ("memory.max", "memory/memory.limit_in_bytes") for words in _limits(name)]
    return min([int(psutil.virtual_memory().available), *limits])


def _limits(name: str) -> list[list[str]]:
    folders = [_CGROUP]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        folders += [_CGROUP / group for group in (own, *own.parents)]
    found = [(folder / name).read_text().split() for folder in folders if os.access(folder / name, os.R_OK)]
    return [words for words in found if words and words[0].isdigit()]
