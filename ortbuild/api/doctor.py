"""`ortbuild.doctor`."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.providers import find_provider
from ortbuild.tools.doctor import Diagnosis, diagnose


def doctor(python: str | Path | None = None, *, providers: Sequence[str] = ()) -> Diagnosis:
    """Examine an interpreter, which need not have ortbuild. Without `providers`, try all that it has."""
    return diagnose(python, [find_provider(name) for name in providers])
