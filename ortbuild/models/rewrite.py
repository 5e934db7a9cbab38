"""Changed copies of a model. Each shares its external data with the original."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ortbuild.models.graphs import all_nodes, constants, parse_model_proto, protobuf_classes, subgraphs
from ortbuild.models.info import ModelInfo

_RANDOM_OPERATORS = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}
_TRAINING_MODE_INPUT = 2


def model_nodes(proto: Any) -> Iterator[Any]:
    """Yield the nodes of a model's graph, its subgraphs and its functions."""
    for graph in (proto.graph, *proto.functions):
        yield from all_nodes(graph)


def random_nodes(proto: Any) -> list[Any]:
    """Return the nodes that draw random numbers."""
    return [node for node in model_nodes(proto) if node.op_type in _RANDOM_OPERATORS or _is_active_dropout(node, proto)]


def _is_active_dropout(node: Any, proto: Any) -> bool:
    if node.op_type != "Dropout" or len(node.input) <= _TRAINING_MODE_INPUT:
        return False
    training_mode = node.input[_TRAINING_MODE_INPUT]
    if not training_mode:
        return False

    tensors = dict(pair for graph in (proto.graph, *proto.functions) for pair in constants(graph))
    constant = tensors.get(training_mode)
    if constant is None:
        return True
    return any(constant.raw_data) or any(constant.int32_data)


def instrumented(model: ModelInfo, file: Path, extra_outputs: Mapping[str, int | None]) -> ModelInfo:
    """Write a copy in which each random node has a seed, and some inner tensors are outputs too.

    `extra_outputs` has each tensor's element type in `TensorProto.DataType`, or None to leave that to the runtime.
    """
    proto = parse_model_proto(model.path)
    for seed, node in enumerate(random_nodes(proto), start=1):
        _add_seed(node, seed)

    declared = {value.name: value for value in proto.graph.value_info}
    for name, element_type in extra_outputs.items():
        output = proto.graph.output.add(name=name)
        if name in declared:
            output.CopyFrom(declared[name])
        elif element_type:
            output.type.tensor_type.elem_type = element_type
    return save_copy(proto, model, file)


def _add_seed(node: Any, seed: int) -> None:
    if any(attribute.name == "seed" for attribute in node.attribute):
        return
    attribute_types = protobuf_classes().AttributeProto
    if node.op_type == "Dropout":
        node.attribute.add(name="seed", type=attribute_types.INT, i=seed)
    else:
        node.attribute.add(name="seed", type=attribute_types.FLOAT, f=seed)


def with_named_control_flow(model: ModelInfo, file: Path) -> ModelInfo:
    """Return the model, or a copy in `file` if a node that has a subgraph needs a name.

    When ONNX Runtime saves a model with external weights, it finds such a node by its name.
    """
    proto = parse_model_proto(model.path)
    unnamed = [node for node in model_nodes(proto) if not node.name and any(subgraphs(node))]
    if not unnamed:
        return model

    for number, node in enumerate(unnamed):
        node.name = f"ortbuild_{node.op_type}_{number}"
    return save_copy(proto, model, file)


def save_copy(proto: Any, original: ModelInfo, file: Path) -> ModelInfo:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # a job folder may hold a hard link to it
    file.write_bytes(proto.SerializeToString())
    return original.with_graph_in(file)
