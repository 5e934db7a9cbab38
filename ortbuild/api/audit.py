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
    return audit_artifact(
        Path(artifact),
        providers=provider_names(providers),
        target=load_target(target),
        models=as_paths(models),
        python=python_version(python),
    )
