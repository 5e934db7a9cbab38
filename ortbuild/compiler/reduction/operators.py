"""From a recipe's models and configs to the operator config of its build."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortbuild import process
from ortbuild.compiler.inputs import SourceInputs
from ortbuild.models.info import ModelInfo
from ortbuild.models.operator_set import OperatorSet, merge_operator_sets, read_config
from ortbuild.models.operators import has_float16, observed_operators, predicted_operators
from ortbuild.models.optimized import Optimizer
from ortbuild.progress import log
from ortbuild.store import Store

# The last argument of create_config_from_models asks for the types.
_TYPES_SCRIPT = """import pathlib, sys
tools, flatbuffers, config, *models = sys.argv[1:]
sys.path[:0] = tools, flatbuffers
from util.ort_format_model import create_config_from_models
create_config_from_models(list(map(pathlib.Path, models)), pathlib.Path(config), True)
"""


def with_operators(inputs: SourceInputs, models: Sequence[ModelInfo], optimizer: Optimizer) -> SourceInputs:
    """Return the inputs with their operator config. A build with all operators needs none."""
    source = inputs.settings.source
    if not source.is_reduced:
        return inputs

    operator_sets = [read_config(file) for file in source.operator_configs]
    if source.derives_operators:
        operators_of = _operators_of_converted_model if source.minimal else _operators_of_model
        operator_sets += [operators_of(inputs, model, optimizer) for model in models]

    kept = merge_operator_sets(operator_sets)
    if kept.operators is not None:
        names = {(operator.domain, operator.name) for operator in kept.operators}
        log.info("Keeping %d operators", len(names))
    return replace(inputs, operators=kept.as_config())


def _operators_of_converted_model(inputs: SourceInputs, model: ModelInfo, optimizer: Optimizer) -> OperatorSet:
    """A minimal build runs the converted .ort file as it is, so it needs exactly that file's operators."""
    typed = _typed_operators(optimizer.store, inputs, [optimizer.as_ort_file(model)])
    return typed if inputs.settings.source.reduce_types else OperatorSet(typed.operators)


def _operators_of_model(inputs: SourceInputs, model: ModelInfo, optimizer: Optimizer) -> OperatorSet:
    """Return the operators that the reference runtime uses for the model, and those that the target may add."""
    settings = inputs.settings
    observed = observed_operators(model, optimizer)
    foreseen = predicted_operators(model, observed, settings.target, settings.provider_names)

    types = {}
    # Arm has float16 kernels where the reference inserts casts, so the reference would report the wrong types.
    if settings.source.reduce_types and not (settings.target.arch == "aarch64" and has_float16(model)):
        ort_files = optimizer.at_every_level(model, ".ort")
        types = _typed_operators(optimizer.store, inputs, ort_files).types
        # No run has shown which types these operators get, so they keep all of them.
        for operator in foreseen - observed:
            types.pop((operator.domain, operator.name), None)
    return OperatorSet(frozenset(observed | foreseen), types)


def _typed_operators(store: Store, inputs: SourceInputs, ort_files: Sequence[Path]) -> OperatorSet:
    """Return the operators of these .ort files, with their tensor types, as the tree's own tool reads them."""
    tree_tools = inputs.tree.folder / "tools" / "python"
    wheels = inputs.first_tools.wheels
    flatbuffers_wheel = next(wheel for wheel in wheels if wheel.name.startswith("flatbuffers-"))
    flatbuffers = flatbuffers_wheel.unpacked(store)

    with store.scratch() as scratch:
        config = scratch / "types.config"
        process.run([sys.executable, "-B", "-I", "-c", _TYPES_SCRIPT, tree_tools, flatbuffers, config, *ort_files])
        return read_config(config)
