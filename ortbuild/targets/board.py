"""Telling whether this machine is the board that a target describes."""

import re
from pathlib import Path

from ortbuild.targets.host import host
from ortbuild.targets.profile import Target
from ortbuild.targets.tables import cpu_table

TEGRA_RELEASE = Path("/etc/nv_tegra_release")
CPUINFO = Path("/proc/cpuinfo")

_CPU_PART = re.compile(r"^CPU part\s*: (0x\w+)", re.MULTILINE)


def is_this_board(target: Target) -> bool:
    if target.system != host().system:
        return False
    if target.is_jetson:
        # Each JetPack is based on a different Ubuntu release, so its glibc identifies it.
        return TEGRA_RELEASE.exists() and host().glibc == target.glibc

    cpu = cpu_table().get(target.cpu or "")
    if cpu is None or not CPUINFO.exists():
        return False
    parts = _CPU_PART.findall(CPUINFO.read_text(encoding="utf-8"))
    return {int(part, 16) for part in parts} == {cpu.part}
