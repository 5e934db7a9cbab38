"""Describe builds and their failures in Markdown, for a CI job's summary."""

import re
from collections.abc import Sequence

from ortbuild.errors import OrtbuildError
from ortbuild.progress import size_text
from ortbuild.results import Artifact, CheckFailed, Finding, Output, Proof, Report

_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>|&~$#!]")


def output_summary(output: Output) -> str:
    """Return the section for one finished build."""
    heading = f"### {_title(output.recipe, output.target)}\n\n"
    return heading + _artifacts_table(output.artifacts) + _report_tables(output.report)


def failure_summary(error: OrtbuildError, recipe: str | None, target: str | None) -> str:
    """Return the section for one error. There is no target if the recipe failed as a whole."""
    section = f"### {_title(recipe, target)}: failed\n\n"
    section += f"{_escape(error.message)}\n\n"
    section += f"{_escape(error.fix)}\n\n"
    if isinstance(error, CheckFailed):
        section += _report_tables(error.report)
    return section


def _title(recipe: str | None, target: str | None) -> str:
    names = [name for name in (recipe, target) if name is not None]
    return _escape(" for ".join(names))


def _report_tables(report: Report) -> str:
    return _proofs_table(report.verification) + _findings_table(report.findings)


def _artifacts_table(artifacts: Sequence[Artifact]) -> str:
    rows = []
    for artifact in artifacts:
        rows.append([artifact.path, size_text(artifact.size), artifact.sha256])
    return _table(["Artifact", "Size", "SHA-256"], rows)


def _proofs_table(proofs: Sequence[Proof]) -> str:
    rows = []
    for proof in proofs:
        how = proof.reason or f"{proof.mode}, on {proof.machine}"
        if proof.evidence:
            how += f"; {proof.evidence}"
        rows.append([proof.model, proof.provider, proof.python, proof.verdict, how])
    return _table(["Model", "Provider", "Python", "Result", "How"], rows)


def _findings_table(findings: Sequence[Finding]) -> str:
    rows = []
    for finding in findings:
        rows.append([finding.severity, finding.code, finding.path, finding.message])
    return _table(["Severity", "Code", "File", "Finding"], rows)


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table with a blank line after it, or nothing if there are no rows."""
    if not rows:
        return ""
    separator = "|---" * len(headings) + "|"
    lines = [_table_row(headings), separator]
    lines.extend(_table_row(row) for row in rows)
    return "\n".join(lines) + "\n\n"


def _table_row(cells: Sequence[str]) -> str:
    joined_cells = " | ".join(_escape(cell) for cell in cells)
    return f"| {joined_cells} |"


def _escape(text: str) -> str:
    """Keep text from being read as Markdown, and from ending its line."""
    escaped = _MARKDOWN_SPECIAL_CHARACTER.sub(r"\\\g<0>", text)
    return escaped.replace("\n", "<br>")
