"""The operators that a model needs on a target."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ortbuild.models.info import ModelInfo, messages, subgraphs
from ortbuild.models.operator_set import ONNX, Operator
from ortbuild.models.optimized import Optimizer
from ortbuild.providers import with_foundations
from ortbuild.targets import Target
from ortbuild.targets.tables import compatibility_table

_FLOAT16 = 10


def operators_in(file: Path) -> set[Operator]:
    """Of the graph, its subgraphs and its functions."""
    model = messages().ModelProto.FromString(file.read_bytes())
    opsets = _opsets(model)
    found = set(_walk(model.graph, opsets))
    for function in model.functions:
        found.update(_walk(function, opsets | _opsets(function)))
    local = {(function.domain or ONNX, function.name) for function in model.functions}
    return {operator for operator in found if (operator.domain, operator.name) not in local}


def observed_operators(model: ModelInfo, optimizer: Optimizer) -> set[Operator]:
    """As written, since folding constants runs those kernels, and after each level of optimization."""
    return set().union(*map(operators_in, [model.path, *optimizer.every_form(model)]))


def foreseen_operators(
    model: ModelInfo, observed: Collection[Operator], target: Target, providers: Collection[str]
) -> set[Operator]:
    """What the optimizer adds on CPUs and devices that the reference did not run on."""
    rules: list[Mapping[str, Sequence[str]]] = [provider.added_operators for provider in with_foundations(providers)]
    rules.append(compatibility_table().added_operators.by_cpu.get(target.arch, {}))
    if target.arch == "aarch64" and has_float16(model):
        rules.append(compatibility_table().added_operators.by_cpu["aarch64 float16"])
    names = {operator.name for operator in observed} | {"*"}
    added = {text for rule in rules for cause, texts in rule.items() if names >= set(cause.split()) for text in texts}
    return {_operator(text, model.opset) for text in added}


def _operator(text: str, onnx_opset: int) -> Operator:
    """From `Name`, `domain:Name` or `domain:Name:opset`."""
    domain, name, opset, *_ = [*text.split(":"), "1"] if ":" in text else [ONNX, text, str(onnx_opset)]
    return Operator(domain, int(opset), name)


def _opsets(owner: Any) -> dict[str, int]:
    return {entry.domain or ONNX: entry.version for entry in owner.opset_import}


def _walk(graph: Any, opsets: dict[str, int]) -> Iterator[Operator]:
    for node in graph.node:
        if (node.domain or ONNX, node.op_type) != (ONNX, "Constant"):  # becomes an initializer
            yield Operator(node.domain or ONNX, opsets.get(node.domain or ONNX, 1), node.op_type)
        for inner in subgraphs(node):
            yield from _walk(inner, opsets)


def has_float16(model: ModelInfo) -> bool:
    graph = messages().ModelProto.FromString(model.path.read_bytes()).graph
    types = [tensor.data_type for tensor in graph.initializer]
    types += [value.type.tensor_type.elem_type for value in graph.input]
    types += [attribute.i for node in graph.node for attribute in node.attribute if attribute.name == "to"]
    return _FLOAT16 in types
