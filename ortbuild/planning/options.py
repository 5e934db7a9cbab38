"""The options of a build that come from the command line, not from the recipe."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

RunnerChoice = Literal["auto", "host", "docker"]


@dataclass(frozen=True)
class BuildOptions:
    out: Path = Path("dist")
    locked: bool = False
    offline: bool = False
    jobs: int | None = None
    runner: RunnerChoice = "auto"
    targets: tuple[str, ...] = ()
    """If any are named, only these of the recipe's targets are built."""
