"""The operators that a model needs on a target."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ortbuild.models.graphs import all_nodes, parse_model_proto, protobuf_classes
from ortbuild.models.info import ModelInfo
from ortbuild.models.operator_set import ONNX, Operator
from ortbuild.models.optimized import Optimizer
from ortbuild.providers import with_dependencies
from ortbuild.targets import Target
from ortbuild.targets.tables import compatibility_table

_DEFAULT_OPSET = 1
_ANY_MODEL = "*"
QUANTIZED_OPERATOR = re.compile(r"[Qq]uantize|QLinear|Integer|NBits|^Q[A-Z]")

_AddedOperators = Mapping[str, Sequence[str]]
"""The operators that the optimizer adds, by the space-separated names of those that a model must have for it."""


def operators_in(file: Path) -> set[Operator]:
    """Return the operators of a model's graph, its subgraphs and its functions."""
    proto = parse_model_proto(file)
    # A call to one of the model's own functions needs no kernel, and ORT turns a Constant into an initializer.
    without_kernel = {(function.domain or ONNX, function.name) for function in proto.functions}
    without_kernel.add((ONNX, "Constant"))

    operators = set()
    for graph in (proto.graph, *proto.functions):
        imports = (*proto.opset_import, *getattr(graph, "opset_import", ()))  # a function has its own too
        opsets = {entry.domain or ONNX: entry.version for entry in imports}
        for node in all_nodes(graph):
            domain = node.domain or ONNX
            if (domain, node.op_type) not in without_kernel:
                operators.add(Operator(domain, opsets.get(domain, _DEFAULT_OPSET), node.op_type))
    return operators


def observed_operators(model: ModelInfo, optimizer: Optimizer) -> set[Operator]:
    """Return the model's operators as written, and after each level of optimization.

    Those as written count even if they are optimized away, since constant folding runs their kernels.
    """
    files = [model.path, *optimizer.at_every_level(model)]
    return {operator for file in files for operator in operators_in(file)}


def predicted_operators(
    model: ModelInfo, observed: Collection[Operator], target: Target, providers: Collection[str]
) -> set[Operator]:
    """Return the operators that the optimizer adds on CPUs and devices that the reference did not run on."""
    present_names = {operator.name for operator in observed}
    present_names.add(_ANY_MODEL)

    operators: set[Operator] = set()
    for table in _added_operator_tables(model, target, providers):
        for condition, additions in table.items():
            if present_names.issuperset(condition.split()):
                operators.update(_parse_operator(text, model.opset) for text in additions)
    return operators


def has_float16(model: ModelInfo) -> bool:
    """Return whether the main graph has a weight, an input or a cast of type float16."""
    graph = parse_model_proto(model.path).graph
    element_types = {tensor.data_type for tensor in graph.initializer}
    element_types.update(value.type.tensor_type.elem_type for value in graph.input)
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.name == "to":  # the result type of a Cast
                element_types.add(attribute.i)
    return protobuf_classes().TensorProto.FLOAT16 in element_types


def has_low_precision(model: ModelInfo) -> bool:
    """Return whether the model is quantized or has 16-bit floats. Such a model magnifies any rounding difference."""
    if has_float16(model):
        return True
    return any(QUANTIZED_OPERATOR.search(operator.name) for operator in operators_in(model.path))


def _added_operator_tables(model: ModelInfo, target: Target, providers: Collection[str]) -> list[_AddedOperators]:
    tables: list[_AddedOperators] = [provider.added_operators for provider in with_dependencies(providers)]
    tables_by_cpu = compatibility_table().added_operators
    tables.append(tables_by_cpu.get(target.arch, {}))
    if target.arch == "aarch64" and has_float16(model):
        tables.append(tables_by_cpu["aarch64 float16"])
    return tables


def _parse_operator(text: str, onnx_opset: int) -> Operator:
    """Parse `Name`, `domain:Name` or `domain:Name:opset`."""
    if ":" not in text:
        return Operator(ONNX, onnx_opset, text)
    domain, _, name_and_opset = text.partition(":")
    name, _, opset = name_and_opset.partition(":")
    return Operator(domain, int(opset or _DEFAULT_OPSET), name)
