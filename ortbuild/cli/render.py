"""Format tables and reports as lines of text."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import indent
from typing import TYPE_CHECKING

from typer import style

from ortbuild.results import Proof, Report, by_cause

if TYPE_CHECKING:
    from ortbuild.inputs.pins import Move

_INDENT = "  "
_COLUMN_GAP = "  "
_SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_VERDICT_COLOURS = {"passed": "green", "failed": "red", "not proven": "yellow", "not run": "yellow"}


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return one indented line for each row, with the columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [_INDENT + _COLUMN_GAP.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def move_lines(moves: Sequence["Move"]) -> Iterator[str]:
    """Yield the pins that differ from the lock's, under a heading for each input."""
    for label, moves_of_input in groupby(moves, key=lambda move: move["input"]):
        yield f"Moved in {label}:"
        rows = [[move["name"], move["old"] or "(none)", "->", move["new"] or "(none)"] for move in moves_of_input]
        yield from table_lines(rows)


def report_lines(report: Report) -> Iterator[str]:
    for finding in by_cause(report.findings):
        severity = style(finding.severity, _SEVERITY_COLOURS[finding.severity], bold=True)
        yield f"{severity} [{finding.code}] {finding.path}"
        yield indent(f"{finding.message}\nFix: {finding.fix}", _INDENT)
    yield from _verification_lines(report.verification)


def _verification_lines(proofs: Sequence[Proof]) -> Iterator[str]:
    """Yield a line for each proof. If there are several artifacts, each gets a heading."""
    if len({proof.artifact for proof in proofs}) <= 1:
        yield from map(_proof_line, proofs)
        return

    for artifact, artifact_proofs in groupby(proofs, key=lambda proof: proof.artifact):
        yield f"Proof of {artifact}:"
        for proof in artifact_proofs:
            yield indent(_proof_line(proof), _INDENT)


def _proof_line(proof: Proof) -> str:
    subject = f"{proof.model} on {proof.provider}, Python {proof.python}"
    verdict = style(proof.verdict, _VERDICT_COLOURS[proof.verdict], bold=True)
    if not proof.was_run:
        return f"{verdict}: {subject}: {proof.reason}"

    line = f"{verdict} ({proof.mode}): {subject}, on {proof.machine}"
    if proof.passed is None:
        return f"{line}: {proof.reason}"
    if proof.passed and proof.reason:
        return f"{line}. {proof.reason}"
    if proof.evidence:
        return f"{line}; {proof.evidence}"
    return line
