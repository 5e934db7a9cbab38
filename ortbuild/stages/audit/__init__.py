"""The static audit: will the artifact load and run on the target? A rule is one function marked `@rule`."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.models.info import ModelInfo
from ortbuild.models.left_out import read_left_out
from ortbuild.providers.dependency_graph import DependencyGraph
from ortbuild.results import Finding, Report
from ortbuild.stages.audit import gpu, libraries, machine, packaging, runtime, windows
from ortbuild.stages.audit.context import RULES, AuditContext
from ortbuild.store import Store

__all__ = ["audit_contents", "gpu", "libraries", "machine", "missing_kernels", "packaging", "runtime", "windows"]

_ORDER = ("error", "warning", "note")


def audit_contents(
    contents: Contents, providers: Sequence[str], models: Sequence[Path] = (), python: str | None = None
) -> Report:
    target = contents.target
    python = contents.own_python or python or (None if target.any_python else target.python)
    context = AuditContext(DependencyGraph(contents, providers), models, python)
    findings = dict.fromkeys(finding for check in RULES for finding in check(context))
    return Report(tuple(sorted(findings, key=lambda finding: _ORDER.index(finding.severity))))


def missing_kernels(store: Store, contents: Contents, models: Sequence[ModelInfo]) -> tuple[Finding, ...]:
    """Of a reduced build. What the optimizer adds shows only in a run of the official runtime."""
    left_out = read_left_out(contents.runtime.path) if contents.runtime else []
    if not (models and left_out):
        return ()
    from ortbuild.stages.audit.kernels import judge_kernels  # with the fetching code, which other audits do without

    return judge_kernels(store, contents, left_out, models)
