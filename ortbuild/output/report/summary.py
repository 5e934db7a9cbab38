"""Describe builds and their failures in Markdown, for a CI job's summary."""

from collections.abc import Sequence

from ortbuild.output.report.markdown import escape, table
from ortbuild.progress import size_text
from ortbuild.results import Artifact, CheckFailed, Failure, Finding, Output, Proof, Report, by_cause


def output_summary(output: Output) -> str:
    """Return the section for one finished build."""
    title = escape(f"{output.recipe} for {output.target}")
    heading = f"### {title}\n\n"
    return heading + _artifacts_table(output.artifacts) + _report_tables(output.report)


def failure_summary(failure: Failure) -> str:
    error = failure.error
    section = f"### {escape(failure.title)}: failed\n\n"
    section += f"{escape(error.message)}\n\n"
    section += f"{escape(error.fix)}\n\n"
    if isinstance(error, CheckFailed):
        section += _report_tables(error.report)
    return section


def _report_tables(report: Report) -> str:
    return _proofs_table(report.verification) + findings_table(report.findings)


def _artifacts_table(artifacts: Sequence[Artifact]) -> str:
    rows = []
    for artifact in artifacts:
        rows.append([artifact.path, size_text(artifact.size), artifact.sha256])
    return table(["Artifact", "Size", "SHA-256"], rows)


def _proofs_table(proofs: Sequence[Proof]) -> str:
    rows = []
    for proof in proofs:
        how = proof.reason or f"{proof.mode}, on {proof.machine}"
        if proof.evidence:
            how += f"; {proof.evidence}"
        rows.append([proof.model, proof.provider, proof.python, proof.verdict, how])
    return table(["Model", "Provider", "Python", "Result", "How"], rows)


def findings_table(findings: Sequence[Finding]) -> str:
    rows = []
    for finding in by_cause(findings):
        rows.append([finding.severity, finding.code, finding.path, finding.message])
    return table(["Severity", "Code", "File", "Finding"], rows)
