"""Finding the tensors inside a model that show an error where its outputs would not.

The search walks back from those outputs. On each path, it stops at the first tensor that shows the arithmetic.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ortbuild.checks.proof.reference_runs import ReferenceRuns
from ortbuild.models.comparison import shows_arithmetic, zeros_would_pass
from ortbuild.models.graphs import all_nodes, parse_model_proto, subgraphs
from ortbuild.models.info import ModelInfo
from ortbuild.models.probe.arrays import Arrays
from ortbuild.models.probe.types import NUMPY_TYPES
from ortbuild.models.rewrite import instrumented
from ortbuild.models.tolerances import Tolerances
from ortbuild.reachable import reachable

# How many more tensors each run of the reference reveals. The nearest few are nearly always enough.
_TENSORS_PER_RUN = (12, 60, 300)
_MAX_INNER_TENSORS = 16
_READS_ONLY_THE_SHAPE = ("Shape", "Size")
_ELEMENT_TYPES = {dtype: element_type for element_type, dtype in NUMPY_TYPES.items()}

_Sources = Mapping[str, Sequence[str]]
"""For each tensor, those that it is computed from."""


def find_inner_tensors(
    runs: ReferenceRuns, model: ModelInfo, feed: Arrays, outputs: Sequence[str], tolerances: Tolerances
) -> dict[str, int]:
    """Return the tensors to compare on behalf of these outputs, each with its type in `TensorProto.DataType`."""
    if not outputs:
        return {}
    sources = _sources_of_computed_tensors(parse_model_proto(model.path).graph, model)

    seen = set(model.outputs)
    telling: dict[str, int] = {}
    faint: dict[str, int] = {}  # zeros would not pass for these either, so they are better than nothing
    for count in _TENSORS_PER_RUN:
        unseen = [name for name in _ancestors(outputs, sources, stop_at=telling) if name not in seen][:count]
        if not unseen:
            break
        seen.update(unseen)

        for name, array in _reveal(runs, model, feed, unseen).items():
            if array.dtype.kind == "f" and not zeros_would_pass({name: array}, tolerances, inner=[name]):
                group = telling if shows_arithmetic(array) else faint
                group[name] = _ELEMENT_TYPES[array.dtype.name]

    found = telling or faint
    nearest = [name for name in _ancestors(outputs, sources, stop_at=found) if name in found]
    return {name: found[name] for name in nearest[:_MAX_INNER_TENSORS]}


def _reveal(runs: ReferenceRuns, model: ModelInfo, feed: Arrays, names: Sequence[str]) -> Arrays:
    """Return the values of those names that are plain tensors, or nothing if the reference cannot give them."""
    with runs.store.scratch() as scratch:
        copy = instrumented(model, scratch / model.path.name, dict.fromkeys(names))
        arrays = runs.run(copy, feed).outputs
    return {name: arrays[name] for name in names if name in arrays}


def _ancestors(outputs: Sequence[str], sources: _Sources, stop_at: Collection[str]) -> list[str]:
    """Return the tensors that the outputs are computed from, nearest first, without going past those in `stop_at`."""

    def parents(name: str) -> list[str]:
        return [source for source in sources.get(name, ()) if source in sources]

    nearest = [parent for output in outputs for parent in parents(output)]
    return reachable(nearest, lambda name: () if name in stop_at else parents(name))


def _sources_of_computed_tensors(graph: Any, model: ModelInfo) -> _Sources:
    """Return the sources of the main graph's tensors whose values depend on those of the inputs."""
    readers: dict[str, list[Any]] = {}
    for node in graph.node:
        if node.op_type not in _READS_ONLY_THE_SHAPE:
            for name in _names_read_by(node):
                readers.setdefault(name, []).append(node)

    sources = {}
    pending = [spec.name for spec in model.required_inputs]
    while pending:
        for node in readers.get(pending.pop(), ()):
            for name in node.output:
                if name and name not in sources:  # an optional output that is left out has no name
                    sources[name] = _names_read_by(node)
                    pending.append(name)
    return sources


def _names_read_by(node: Any) -> list[str]:
    """Return a node's inputs, and what its subgraphs read, since they may read the main graph's tensors."""
    names = list(node.input)
    for subgraph in subgraphs(node):
        for inner_node in all_nodes(subgraph):
            names += inner_node.input
    return names
