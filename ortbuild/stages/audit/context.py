"""What every audit rule looks at."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.providers.dependency_graph import DependencyGraph
from ortbuild.results import Finding, Severity
from ortbuild.targets import Target


@dataclass(frozen=True)
class AuditContext:
    graph: DependencyGraph
    models: Sequence[Path]
    python: str | None
    """The Python that will import the artifact, if that is settled."""

    @property
    def contents(self) -> Contents:
        return self.graph.contents

    @property
    def target(self) -> Target:
        return self.contents.target

    @property
    def binaries(self) -> list[Binary]:
        return [binary for binary in self.contents.binaries.values() if not binary.damage]

    def finding(self, code: str, binary: Binary, message: str, fix: str, severity: Severity = "error") -> Finding:
        """A fault in a binary that only an unused provider loads is a note."""
        dormant = binary.path in self.contents.binaries and binary.path not in self.graph.used
        return Finding(code, "note" if dormant else severity, self.contents.relative(binary.path), message, fix)


Rule = Callable[[AuditContext], Iterator[Finding]]
RULES: list[Rule] = []


def rule(function: Rule) -> Rule:
    RULES.append(function)
    return function
