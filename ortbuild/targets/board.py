"""Whether this machine is the board that a target describes."""

import re
from pathlib import Path

from ortbuild.targets.host import host
from ortbuild.targets.profile import Target
from ortbuild.targets.tables import cpu_table

TEGRA_RELEASE = Path("/etc/nv_tegra_release")
CPUINFO = Path("/proc/cpuinfo")


def is_this_board(target: Target) -> bool:
    if target.system != host().system:
        return False
    if target.is_jetson:
        # Each JetPack has an Ubuntu release of its own, and so a glibc.
        return TEGRA_RELEASE.exists() and host().glibc == target.glibc
    cpu = cpu_table().get(target.cpu or "")
    if not (cpu and CPUINFO.exists()):
        return False
    parts = re.findall(r"^CPU part\s*: (0x\w+)", CPUINFO.read_text(encoding="utf-8"), re.MULTILINE)
    return {int(part, 16) for part in parts} == {cpu.part}
