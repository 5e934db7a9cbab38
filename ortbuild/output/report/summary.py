"""Describe builds and their failures in Markdown, for a CI job's summary."""

from collections.abc import Sequence

from ortbuild.output.report.markdown import escape, table
from ortbuild.progress import size_text
from ortbuild.results import CheckFailed, Failure, Finding, Output, Report, by_cause


def output_summary(output: Output) -> str:
    title = escape(f"{output.recipe} for {output.target}")
    rows = [[artifact.path, size_text(artifact.size), artifact.sha256] for artifact in output.artifacts]
    return f"### {title}\n\n" + table(["Artifact", "Size", "SHA-256"], rows) + _report_tables(output.report)


def failure_summary(failure: Failure) -> str:
    error = failure.error
    section = f"### {escape(failure.title)}: failed\n\n"
    section += f"{escape(error.message)}\n\n"
    section += f"{escape(error.fix)}\n\n"
    if isinstance(error, CheckFailed):
        section += _report_tables(error.report)
    return section


def _report_tables(report: Report) -> str:
    rows = []
    for proof in report.verification:
        how = proof.reason or f"{proof.mode}, on {proof.machine}"
        if proof.evidence:
            how += f"; {proof.evidence}"
        rows.append([proof.model, proof.provider, proof.python, proof.verdict, how])
    return table(["Model", "Provider", "Python", "Result", "How"], rows) + findings_table(report.findings)


def findings_table(findings: Sequence[Finding]) -> str:
    rows = [[finding.severity, finding.code, finding.path, finding.message] for finding in by_cause(findings)]
    return table(["Severity", "Code", "File", "Finding"], rows)
