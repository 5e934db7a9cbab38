"""Measure the CPU time and peak memory of a command with all of its children. Linux only."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ORTBUILD = (sys.executable, "-m", "ortbuild")
BYTES_PER_MEGABYTE = 1e6
_BYTES_PER_KIBIBYTE = 1024

# A child's peak memory starts at its parent's, so this small script runs the command in place of the benchmark.
_LAUNCHER = """import os, sys
usage_file, *command = sys.argv[1:]
child = os.spawnv(os.P_NOWAIT, command[0], command)
_, status, usage = os.wait4(child, 0)
with open(usage_file, "w") as stream:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=stream)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    cpu: float
    """The seconds of user and system time."""
    wall: float
    """The seconds from start to end."""
    megabytes: float
    """The peak memory of the largest process."""


Contender = Callable[[], Cost]
"""A function that runs one side of a comparison once."""


def measure(*command: str | Path, cwd: Path | None = None) -> Cost:
    """Run a command and return its cost. End the benchmark if the command fails."""
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "1", "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.NamedTemporaryFile("r") as usage_file:
        launcher_command = [sys.executable, "-S", "-c", _LAUNCHER, usage_file.name, *command]
        started = time.perf_counter()
        result = subprocess.run(launcher_command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
        wall_seconds = time.perf_counter() - started

        if result.returncode != 0:
            sys.exit(f"{command} failed:\n{result.stdout}{result.stderr}")
        cpu_seconds, peak_kibibytes = usage_file.read().split()

    peak_bytes = int(peak_kibibytes) * _BYTES_PER_KIBIBYTE
    return Cost(cpu=float(cpu_seconds), wall=wall_seconds, megabytes=peak_bytes / BYTES_PER_MEGABYTE)


@contextmanager
def timer(*command: str | Path, cwd: Path | None = None) -> Iterator[Callable[[], float]]:
    """Start a process that prints a time for each line on its stdin, and yield a function that asks it for one."""
    env = {"ORT_DISABLE_TELEMETRY": "1"}
    with subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def seconds() -> float:
            print(file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield seconds


def side_by_side(*contenders: Contender, runs: int) -> list[Cost]:
    """Return each contender's median cost. They take turns, so that a change in the machine's load affects them all."""
    costs_by_contender: list[list[Cost]] = [[] for _ in contenders]
    for _ in range(runs):
        for contender, costs in zip(contenders, costs_by_contender, strict=True):
            costs.append(contender())
    return [_median(costs) for costs in costs_by_contender]


def _median(costs: Sequence[Cost]) -> Cost:
    return Cost(
        cpu=statistics.median(cost.cpu for cost in costs),
        wall=statistics.median(cost.wall for cost in costs),
        megabytes=statistics.median(cost.megabytes for cost in costs),
    )


def check_goal(name: str, ours: float, baseline: float, *, unit: str, max_ratio: float = 1) -> bool:
    """Print how our figure compares with a baseline or a limit, and return whether the goal is met."""
    ratio = ours / baseline
    is_met = ratio <= max_ratio
    verdict = "met" if is_met else "MISSED"
    print(f"{name}: {ours:.2f} {unit} against {baseline:.2f}, ratio {ratio:.3f}; at most {max_ratio:g}: {verdict}")
    return is_met
