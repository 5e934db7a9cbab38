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
# The file of cgroup v2, and the file of cgroup v1.
_MEMORY_LIMIT_FILES = ("memory.max", "memory/memory.limit_in_bytes")


def job_count(settings: CompileSettings, limits: ResourceLimits | None) -> int:
    """Return the number of jobs. `limits` are the container's, or None for a compile on this machine."""
    if settings.jobs:
        return settings.jobs
    if uses_distcc():
        return distcc_jobs()
    if limits is None:
        limits = ResourceLimits(usable_cores(), usable_memory())
    return fitting_jobs(settings.providers, limits)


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
    memory = int(psutil.virtual_memory().available)
    for file_name in _MEMORY_LIMIT_FILES:
        for limit in _cgroup_limits(file_name):
            memory = min(memory, int(limit))
    return memory


def _cgroup_limits(file_name: str) -> list[str]:
    """Return the text of this file in each of the process's control groups that sets a limit in it."""
    limits = []
    for folder in _cgroup_folders():
        file = folder / file_name
        if not os.access(file, os.R_OK):
            continue
        text = file.read_text().strip()
        if text[:1].isdigit():  # a group without a limit has the word "max"
            limits.append(text)
    return limits


def _cgroup_folders() -> list[Path]:
    """Return the folders of the root group, this process's own group, and the groups between them."""
    try:
        membership = Path("/proc/self/cgroup").read_text()
    except OSError:
        return [_CGROUP]

    _, _, group_name = membership.rpartition("::/")
    own_group = Path(group_name.strip())
    return [_CGROUP, _CGROUP / own_group, *(_CGROUP / parent for parent in own_group.parents)]
