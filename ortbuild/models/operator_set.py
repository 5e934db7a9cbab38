"""Sets of operators, read from and written as ORT's operator configs."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ortbuild.errors import BadInput

ONNX = "ai.onnx"

_ALL_OPERATORS_LINE = "!no_ops_specified_means_all_ops_are_required"
_GLOBAL_TYPES_PREFIX = "!globally_allowed_types;"
_OPERATOR_NAME = re.compile(r"(?P<name>\w+)\s*")
_LINE_FORMAT = "Write domain;opset;Operator,Operator such as ai.onnx;13;Conv,Relu"

TypesByOperator = dict[tuple[str, str], Any]
"""The tensor types to keep, in ORT's JSON form, by an operator's domain and name."""


class Operator(NamedTuple):
    domain: str
    opset: int
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.domain}, opset {self.opset})"


@dataclass(frozen=True)
class OperatorSet:
    """The operators, and the tensor types for them, that a reduced build keeps."""

    operators: frozenset[Operator] | None = frozenset()
    """None means all operators."""
    types: TypesByOperator = field(default_factory=dict)
    """An operator that is not listed here keeps every type."""
    global_types: frozenset[str] | None = None
    """The only types that any operator keeps, or None if there is no such limit."""

    def as_config(self) -> str:
        """Return the text of an operator config."""
        lines = []
        if self.operators is None:
            lines.append(_ALL_OPERATORS_LINE)
        if self.global_types:
            lines.append(_GLOBAL_TYPES_PREFIX + ",".join(sorted(self.global_types)))

        entries_by_opset = defaultdict(list)
        for operator in sorted(self.operators or ()):
            entries_by_opset[operator.domain, operator.opset].append(self._config_entry(operator))
        for (domain, opset), entries in entries_by_opset.items():
            lines.append(f"{domain};{opset};{','.join(entries)}")

        return "".join(f"{line}\n" for line in lines)

    def _config_entry(self, operator: Operator) -> str:
        """Return the operator's name, followed by its types if they are limited."""
        key = (operator.domain, operator.name)
        if key not in self.types:
            return operator.name
        return operator.name + json.dumps(self.types[key], sort_keys=True)


def merge_operator_sets(sets: Sequence[OperatorSet]) -> OperatorSet:
    """Return the union of the sets.

    This cannot be left to ORT, whose parser keeps only the last types that it reads for an operator.
    """
    type_limits = [operator_set.global_types or frozenset() for operator_set in sets]
    global_types = frozenset().union(*type_limits) if all(type_limits) else None

    operators: set[Operator] = set()
    for operator_set in sets:
        if operator_set.operators is None:
            return OperatorSet(operators=None, global_types=global_types)
        operators.update(operator_set.operators)
    return OperatorSet(frozenset(operators), _merged_operator_types(sets), global_types)


def _merged_operator_types(sets: Sequence[OperatorSet]) -> TypesByOperator:
    """Return the union of each operator's types. It keeps every type if any set that has it does not limit them."""
    limits_by_operator = defaultdict(list)
    for operator_set in sets:
        keys = {(operator.domain, operator.name) for operator in operator_set.operators or ()}
        for key in keys:
            limits_by_operator[key].append(operator_set.types.get(key))

    types = {}
    for key, limits in limits_by_operator.items():
        if all(limits):
            types[key] = _json_union(limits)
    return types


def _json_union(values: Sequence[Any]) -> Any:
    """Merge JSON values of the same kind: objects key by key, and lists into a sorted one without duplicates."""
    if isinstance(values[0], dict):
        values_by_key = defaultdict(list)
        for mapping in values:
            for key, value in mapping.items():
                values_by_key[key].append(value)
        return {key: _json_union(values_by_key[key]) for key in sorted(values_by_key)}

    # An item may be a list, which a set cannot hold.
    items_by_text = {}
    for items in values:
        for item in items:
            items_by_text[json.dumps(item)] = item
    return sorted(items_by_text.values())


def read_config(file: Path) -> OperatorSet:
    entries: list[OperatorSet] = []
    global_types: set[str] = set()
    empty_means_all = False

    text = file.read_text(encoding="utf-8-sig", errors="replace")
    for number, raw_line in enumerate(text.splitlines(), start=1):
        line = raw_line.strip()
        if not line or line.startswith("#"):
            continue
        if line.startswith(_GLOBAL_TYPES_PREFIX):
            names = line.removeprefix(_GLOBAL_TYPES_PREFIX).split(",")
            global_types.update(name.strip() for name in names if name.strip())
        elif line == _ALL_OPERATORS_LINE:
            empty_means_all = True
        else:
            try:
                entries.extend(_parse_operator_line(line))
            except ValueError:
                raise BadInput(f"{file}:{number}: not a line of an operator config.", _LINE_FORMAT) from None

    listed = merge_operator_sets(entries)
    operators = listed.operators
    if empty_means_all and not entries:
        operators = None
    if global_types:  # they take the place of each operator's own types
        return OperatorSet(operators, global_types=frozenset(global_types))
    return OperatorSet(operators, listed.types)


def _parse_operator_line(line: str) -> Iterator[OperatorSet]:
    """Yield a set for each operator in `domain;opsets;Name{types},Name`. Raise ValueError for any other line."""
    domain, opset_list, remaining = (part.strip() for part in line.split(";"))
    domain = domain or ONNX
    opsets = [int(opset) for opset in opset_list.split(",")]

    # The line cannot be split at commas, since the types are JSON and have commas of their own.
    while remaining := remaining.lstrip(", \t"):
        match = _OPERATOR_NAME.match(remaining)
        if not match:
            raise ValueError(remaining)
        name = match["name"]
        remaining = remaining[match.end() :]

        types = {}
        if remaining.startswith("{"):
            type_limit, json_end = json.JSONDecoder().raw_decode(remaining)
            remaining = remaining[json_end:]
            if type_limit:
                types[domain, name] = type_limit

        operators = frozenset(Operator(domain, opset, name) for opset in opsets)
        yield OperatorSet(operators, types)
