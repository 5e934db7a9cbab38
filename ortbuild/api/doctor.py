"""`ortbuild.doctor`."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.tools.doctor import Diagnosis, diagnose


def doctor(
    python: str | Path | None = None, *, providers: Sequence[str] = (), expect: str | Path | None = None
) -> Diagnosis:
    """Examine an interpreter, which need not have ortbuild. Without `providers`, try all that it has.

    `expect` is the build that it must import: a version, `NAME==VERSION`, or the path of the wheel.
    """
    return diagnose(python, providers, None if expect is None else str(expect))
