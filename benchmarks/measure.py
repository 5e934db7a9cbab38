"""CPU time and peak memory of a command with all of its children. Linux only."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts at its parent's, so a small process stands in between.
_WAITER = """import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
open(sys.argv[1], "w").write(f"{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure(*command: str | Path, cwd: Path | None = None) -> Cost:
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "1", "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        waiter = [sys.executable, "-S", "-c", _WAITER, usage.name, *map(str, command)]
        result = subprocess.run(waiter, cwd=cwd, env=env, capture_output=True, text=True, check=False)
        wall = time.perf_counter() - started
        if result.returncode:
            sys.exit(f"{command} failed:\n{result.stdout}{result.stderr}")
        cpu, kibibytes = usage.read().split()
    return Cost(float(cpu), wall, int(kibibytes) * 1024 / 1e6)


def side_by_side(runs: int, *contenders: Callable[[], Cost]) -> list[Cost]:
    """Medians over runs that take turns, so that a change in the machine's load meets all alike."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [_median(costs) for costs in zip(*rounds, strict=True)]


def _median(costs: Sequence[Cost]) -> Cost:
    return Cost(*(statistics.median(getattr(cost, name) for cost in costs) for name in ("cpu", "wall", "megabytes")))


def report(name: str, ours: float, theirs: float, unit: str, at_most: float) -> bool:
    met = ours / theirs <= at_most
    verdict = "met" if met else "MISSED"
    print(
        f"{name}: {ours:.2f} {unit} against {theirs:.2f}, ratio {ours / theirs:.3f}; at most {at_most:.2f}: {verdict}"
    )
    return met
