"""How much memory and how many cores a container may use."""

import os
import re

from ortbuild.errors import BadInput
from ortbuild.inputs.images.engine import Engine

MEMORY_VARIABLE = "ORTBUILD_CONTAINER_MEMORY"
CPUS_VARIABLE = "ORTBUILD_CONTAINER_CPUS"

# A tenth is left over, so that the kernel kills a compiler and not something outside the container.
_DEFAULT_MEMORY_SHARE = 0.9
_SIZE = re.compile(r"(?P<amount>\d+(?:\.\d+)?) *(?P<unit>[mg])i?b?")
_BYTES_PER_UNIT = {"m": 1024**2, "g": 1024**3}
_DECIMAL_NUMBER = re.compile(r"\d+(\.\d+)?")


def container_memory(engine: Engine) -> int:
    """Return the memory limit in bytes."""
    setting = os.environ.get(MEMORY_VARIABLE, "").strip()
    if not setting:
        return int(engine.info["MemTotal"] * _DEFAULT_MEMORY_SHARE)

    size = _SIZE.fullmatch(setting.lower())
    if not size or float(size["amount"]) == 0:
        raise BadInput(f"{MEMORY_VARIABLE} is {setting!r}.", "Give a size with its unit, such as 8G or 512M.")
    return int(float(size["amount"]) * _BYTES_PER_UNIT[size["unit"]])


def container_cpus(engine: Engine) -> float:
    """Return the limit on cores. It is never more than the engine has."""
    available = float(engine.info["NCPU"])
    setting = os.environ.get(CPUS_VARIABLE, "").strip()
    if not setting:
        return available

    if not _DECIMAL_NUMBER.fullmatch(setting) or float(setting) == 0:
        raise BadInput(f"{CPUS_VARIABLE} is {setting!r}.", "Give a number of cores, such as 4.")
    return min(float(setting), available)
