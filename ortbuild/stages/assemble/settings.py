"""What the assemble stage is told."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild.targets import Target


@dataclass(frozen=True)
class AssembleSettings:
    target: Target
    providers: tuple[str, ...]
    name: str | None
    """A new distribution name."""
    local_version: str
    exclude_modules: tuple[str, ...]
    exclude_modules_origin: str
    """`file:line`, for a warning."""
    custom_ops: tuple[Path, ...]
    bundles_gpu_libraries: bool
