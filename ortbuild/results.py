"""What the stages report. Field names are the keys of the JSON output."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ortbuild.errors import OrtbuildError
from ortbuild.redaction import redact

Severity = Literal["error", "warning", "note"]
Mode = Literal["native", "emulated", "device", "not-run"]
ArtifactKind = Literal["wheel", "sdk", "bundle", "symbols"]
PAGE = "report.html"


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    path: str
    message: str
    fix: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", redact(self.message))  # it may quote a program's output


@dataclass(frozen=True)
class Artifact:
    path: str
    kind: ArtifactKind
    size: int
    sha256: str


@dataclass(frozen=True)
class Proof:
    """One model on one provider. `passed` is None when it was not run."""

    artifact: str
    python: str
    model: str
    provider: str
    mode: Mode
    passed: bool | None
    reason: str | None = None
    machine: str | None = None
    reference: str | None = None
    max_difference: float | None = None
    nodes: dict[str, str] = field(default_factory=dict)
    """The provider that ran each node."""


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...] = ()
    verification: tuple[Proof, ...] = ()

    def __add__(self, other: "Report") -> "Report":
        findings = tuple(dict.fromkeys(self.findings + other.findings))
        return Report(findings, self.verification + other.verification)

    @property
    def exit_code(self) -> int:
        """1 for an error, 3 for a proof that could not run, else 0."""
        if errors_in(self.findings):
            return 1
        return 3 if any(proof.mode == "not-run" for proof in self.verification) else 0

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Output:
    """A finished build for one target: a folder and what its manifest says."""

    recipe: str
    target: str
    folder: Path
    artifacts: tuple[Artifact, ...]
    report: Report


@dataclass(frozen=True)
class Repaired:
    """A repaired copy, and what the audit still has to say about it."""

    path: Path
    report: Report


class CheckFailed(OrtbuildError):
    """A check found an error. `report` holds every finding."""

    exit_code = 1

    def __init__(self, message: str, fix: str, report: Report) -> None:
        super().__init__(message, fix)
        self.report = report


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def not_run(blank: Proof, reason: str) -> Report:
    return Report(verification=(replace(blank, reason=reason),))
