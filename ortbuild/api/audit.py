"""`ortbuild.audit`."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.api.arguments import PathLike, as_paths, python_version
from ortbuild.pipeline.existing.audit import audit_artifact
from ortbuild.providers import provider_names
from ortbuild.results import Report
from ortbuild.targets import load_target


def audit(
    artifact: PathLike,
    target: PathLike,
    *,
    models: Sequence[PathLike] = (),
    providers: Sequence[str] = (),
    python: str | None = None,
) -> Report:
    """Judge, without running anything, whether a wheel, folder or archive will load on `target`."""
    names = provider_names(providers)
    return audit_artifact(Path(artifact), load_target(target), names, as_paths(models), python_version(python))
