"""`ortbuild.repair`."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.api.arguments import PathLike, as_paths, python_version
from ortbuild.pipeline.existing.repair import repair_artifact
from ortbuild.providers import provider_names
from ortbuild.repairs import RepairSettings
from ortbuild.results import Repaired
from ortbuild.targets import load_target


def repair(
    artifact: PathLike,
    target: PathLike,
    out: PathLike,
    *,
    lib_paths: Sequence[PathLike] = (),
    providers: Sequence[str] = (),
    python: str | None = None,
    strip: bool = False,
) -> Repaired:
    """Write a repaired copy into the folder `out`. Raises CheckFailed, and writes nothing, if an error remains."""
    settings = RepairSettings(load_target(target), provider_names(providers), as_paths(lib_paths), strip)
    return repair_artifact(Path(artifact), Path(out), settings, python_version(python))
