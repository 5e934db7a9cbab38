"""The audit of an existing artifact."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.models.info import read_model
from ortbuild.pipeline.existing import opened
from ortbuild.results import Report
from ortbuild.stages.audit import audit_contents, missing_kernels
from ortbuild.store import Store
from ortbuild.targets import Target


def audit_artifact(
    artifact: Path, target: Target, providers: Sequence[str], models: Sequence[Path], python: str | None
) -> Report:
    store = Store()
    with opened(store, artifact, target) as contents:
        report = audit_contents(contents, providers, models, python)
        kernel_findings = missing_kernels(store, contents, [read_model(path) for path in models])
        return Report(kernel_findings) + report
