"""What every audit rule looks at, and the list of rules."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.providers.dependency_graph import DependencyGraph
from ortbuild.results import Finding, Severity
from ortbuild.targets import Target

_WORST_FIRST = ("error", "warning", "note")
_MAX_ITEMS_SHOWN = 6


@dataclass(frozen=True)
class AuditContext:
    graph: DependencyGraph
    models: Sequence[Path] = ()
    python: str | None = None
    """The version of the Python that will import the artifact, or None if it could be any."""

    @property
    def contents(self) -> Contents:
        return self.graph.contents

    @property
    def target(self) -> Target:
        return self.contents.target

    @property
    def binaries(self) -> list[Binary]:
        """The undamaged binaries that have the target's format and architecture."""
        return [binary for binary in self.contents.binaries.values() if not binary.damage]

    def path_of(self, binary: Binary) -> str:
        """Return the binary's path inside the artifact, as findings show it."""
        return self.contents.relative(binary.path)

    def finding(self, code: str, binary: Binary, message: str, fix: str, severity: Severity = "error") -> Finding:
        """Return a finding about a binary. It is only a note if nothing but an unused provider loads the binary."""
        suits_target = binary.path in self.contents.binaries
        if suits_target and binary.path not in self.graph.used:
            severity = "note"
        return Finding(code, severity, self.path_of(binary), message, fix)


Rule = Callable[[AuditContext], Iterator[Finding]]
RULES: list[Rule] = []


def rule(function: Rule) -> Rule:
    RULES.append(function)
    return function


def severity_rank(severity: Severity) -> int:
    """Return a sort key that puts errors first and notes last."""
    return _WORST_FIRST.index(severity)


def and_the_others(binaries: Sequence[Binary]) -> str:
    """Return the clause that a message about one of these binaries adds for the rest, if there are more."""
    if len(binaries) <= 1:
        return ""
    if len(binaries) == 2:
        return ", and so is 1 more file"
    return f", and so are {len(binaries) - 1} more files"


def first_few(items: Sequence[object]) -> str:
    """Return the first few items as a list in a sentence, followed by the number of the rest."""
    text = ", ".join(str(item) for item in items[:_MAX_ITEMS_SHOWN])
    if len(items) > _MAX_ITEMS_SHOWN:
        text += f" and {len(items) - _MAX_ITEMS_SHOWN} more"
    return text
