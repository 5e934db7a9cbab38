"""Sets of operators, read from and written as ORT's operator configs."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ortbuild.errors import BadInput

ONNX = "ai.onnx"
_EVERYTHING = "!no_ops_specified_means_all_ops_are_required"
_GLOBAL_TYPES = "!globally_allowed_types;"
_FORMAT = "Write domain;opset;Operator,Operator such as ai.onnx;13;Conv,Relu"


class Operator(NamedTuple):
    domain: str
    opset: int
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.domain}, opset {self.opset})"


@dataclass(frozen=True)
class OperatorSet:
    operators: frozenset[Operator] | None = frozenset()
    """None is all of them."""
    types: dict[tuple[str, str], Any] = field(default_factory=dict)
    """By domain and name, in ORT's JSON. An operator that is not here keeps every type."""
    global_types: frozenset[str] | None = None

    def as_config(self) -> str:
        lines = [_EVERYTHING] if self.operators is None else []
        lines += [_GLOBAL_TYPES + ",".join(sorted(self.global_types))] if self.global_types else []
        groups: dict[str, list[str]] = {}
        for domain, opset, name in sorted(self.operators or ()):
            types = json.dumps(self.types[domain, name], sort_keys=True) if (domain, name) in self.types else ""
            groups.setdefault(f"{domain};{opset}", []).append(name + types)
        return "".join(f"{line}\n" for line in lines + [f"{key};{','.join(names)}" for key, names in groups.items()])


def merged(sets: Sequence[OperatorSet]) -> OperatorSet:
    """The union. ORT's own parser would keep only the last types that it reads for an operator."""
    allowed = [each.global_types for each in sets]
    global_types = frozenset().union(*filter(None, allowed)) if all(allowed) else None
    if any(each.operators is None for each in sets):
        return OperatorSet(None, {}, global_types)
    demands: dict[tuple[str, str], list[Any]] = {}
    for each in sets:
        for key in {(operator.domain, operator.name) for operator in each.operators or ()}:
            demands.setdefault(key, []).append(each.types.get(key))
    types = {key: _union(wanted) for key, wanted in demands.items() if all(wanted)}
    return OperatorSet(frozenset().union(*(each.operators or () for each in sets)), types, global_types)


def _union(values: Sequence[Any]) -> Any:
    if isinstance(values[0], dict):
        keys = {key for value in values for key in value}
        return {key: _union([value[key] for value in values if key in value]) for key in sorted(keys)}
    return sorted({json.dumps(item): item for value in values for item in value}.values())


def read_config(file: Path) -> OperatorSet:
    parts: list[OperatorSet] = []
    allowed, everything = set[str](), False
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        if (line := line.strip()).startswith(_GLOBAL_TYPES):
            allowed |= {name.strip() for name in line.removeprefix(_GLOBAL_TYPES).split(",") if name.strip()}
        elif line == _EVERYTHING:
            everything = True
        elif line and not line.startswith("#"):
            try:
                parts += _entries(line)
            except ValueError:
                raise BadInput(f"{file}:{number}: not a line of an operator config.", _FORMAT) from None
    found = merged(parts)
    operators = None if everything and not parts else found.operators
    return OperatorSet(operators, {} if allowed else found.types, frozenset(allowed) or None)


def _entries(line: str) -> Iterable[OperatorSet]:
    domain, opsets, rest = (part.strip() for part in line.split(";"))
    versions = [int(opset) for opset in opsets.split(",")]
    while rest := rest.lstrip(", \t"):
        if not (name := re.match(r"(\w+)\s*", rest)):
            raise ValueError(rest)
        rest, types = rest[name.end() :], None
        if rest.startswith("{"):
            types, end = json.JSONDecoder().raw_decode(rest)
            rest = rest[end:]
        operators = frozenset(Operator(domain or ONNX, version, name[1]) for version in versions)
        yield OperatorSet(operators, {(domain or ONNX, name[1]): types} if types else {})
