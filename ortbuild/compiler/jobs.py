"""How many compilers to run at once."""

import os
from collections.abc import Iterable
from pathlib import Path

import psutil

from ortbuild.compiler.settings import CompileSettings, ResourceLimits
from ortbuild.compiler.sharing import distcc_jobs, uses_distcc
from ortbuild.providers import Provider

_GIB = 2**30
_CGROUP = Path("/sys/fs/cgroup")


def job_count(settings: CompileSettings, limits: ResourceLimits | None) -> int:
    """Return the number of jobs. `limits` are the container's, or None for a compile on this machine."""
    if settings.jobs:
        return settings.jobs
    if uses_distcc():
        return distcc_jobs()
    return fitting_jobs(settings.providers, limits or ResourceLimits(usable_cores(), usable_memory()))


def fitting_jobs(providers: Iterable[Provider], limits: ResourceLimits) -> int:
    """Return one job for each core, or fewer if the memory does not suffice, but at least one."""
    memory_per_job = max(provider.gib_per_job for provider in providers) * _GIB
    jobs_in_memory = limits.memory // memory_per_job
    return max(1, min(limits.cores, jobs_in_memory))


def usable_cores() -> int:
    """Return how many cores this process may run on and has the CPU quota for."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))

    for limit in _cgroup_limits("cpu.max"):
        quota, period = limit.split()
        cores = min(cores, int(quota) // int(period))
    return max(1, cores)


def usable_memory() -> int:
    """Return the available memory in bytes. A container sees all of the host's, so its control group counts too."""
    limits = _cgroup_limits("memory.max") + _cgroup_limits("memory/memory.limit_in_bytes")  # cgroup v2 and v1
    return min([int(psutil.virtual_memory().available), *map(int, limits)])


def _cgroup_limits(file_name: str) -> list[str]:
    """Return the limits that this file sets, in the process's own control group and in those above it."""
    try:
        _, _, group_name = Path("/proc/self/cgroup").read_text().rpartition("::/")
    except OSError:
        group_name = ""
    own_group = Path(group_name.strip())
    files = [_CGROUP / group / file_name for group in (own_group, *own_group.parents)]
    texts = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [text for text in texts if text[:1].isdigit()]  # a group without a limit has the word "max"
