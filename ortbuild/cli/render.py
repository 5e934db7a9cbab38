"""Results as lines of text."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import indent

from typer import style

from ortbuild.results import Proof, Report

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def report_lines(report: Report) -> Iterator[str]:
    for finding in report.findings:
        yield f"{style(finding.severity, _COLOURS[finding.severity], bold=True)} [{finding.code}] {finding.path}"
        yield indent(f"{finding.message}\nFix: {finding.fix}", "  ")
    several = len({proof.artifact for proof in report.verification}) > 1
    for artifact, proofs in groupby(report.verification, lambda proof: proof.artifact):
        if several:
            yield f"Proof of {artifact}:"
        yield from (indent(_proof_line(proof), "  " if several else "") for proof in proofs)


def _proof_line(proof: Proof) -> str:
    subject = f"{proof.model} on {proof.provider}, Python {proof.python}"
    if proof.passed is None:
        return f"{style('not run', 'yellow', bold=True)}: {subject}: {proof.reason}"
    verdict = style("passed", "green", bold=True) if proof.passed else style("failed", "red", bold=True)
    compared = f"; within {proof.max_difference:.2g} of {proof.reference}" if proof.passed and proof.reference else ""
    return f"{verdict} ({proof.mode}): {subject}, on {proof.machine}{compared}"
