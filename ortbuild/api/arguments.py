"""Arguments that several public functions take."""

from collections.abc import Iterable
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.targets import TargetSettings

PathLike = str | Path


def as_paths(paths: Iterable[PathLike]) -> tuple[Path, ...]:
    return tuple(Path(path) for path in paths)


def python_version(python: str | None) -> str | None:
    """Check a Python version as a target's `python` key is checked, and return it."""
    settings = yamlfile.validate(TargetSettings, {"python": python}, "--python", "Correct the option.")
    return settings.python
