"""How many compilers this machine can feed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from ortbuild.providers import Provider
from ortbuild.stages.source.settings import CompileSettings, ResourceLimits
from ortbuild.stages.source.sharing import distcc_jobs, uses_distcc

_GIB = 2**30
_CGROUP = Path("/sys/fs/cgroup")


def job_count(settings: CompileSettings, limits: ResourceLimits | None) -> int:
    if settings.jobs:
        return settings.jobs
    if uses_distcc():
        return distcc_jobs()
    return fitting_jobs(settings.providers, limits or ResourceLimits(usable_cores(), usable_memory()))


def fitting_jobs(providers: Iterable[Provider], limits: ResourceLimits) -> int:
    memory_per_job = max(provider.gib_per_job for provider in providers) * _GIB
    return max(1, min(limits.cores, limits.memory // memory_per_job))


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
