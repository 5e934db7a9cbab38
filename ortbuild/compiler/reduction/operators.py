"""From a recipe's models and configs to the operator config of its build."""

from collections.abc import Sequence
from dataclasses import replace

from ortbuild.compiler.inputs import SourceInputs
from ortbuild.compiler.reduction.tensor_types import typed_operators
from ortbuild.compiler.settings import CompileSettings
from ortbuild.models.info import ModelInfo
from ortbuild.models.operator_set import OperatorSet, merge_operator_sets, read_config
from ortbuild.models.operators import has_float16, observed_operators, predicted_operators
from ortbuild.models.optimized import Optimizer
from ortbuild.progress import log


def with_operators(inputs: SourceInputs, models: Sequence[ModelInfo], optimizer: Optimizer) -> SourceInputs:
    """Return the inputs with their operator config. A build with all operators needs none."""
    source = inputs.settings.source
    if not source.is_reduced:
        return inputs

    operator_sets = [read_config(file) for file in source.operator_configs]
    if source.derives_operators:
        for model in models:
            if source.minimal:
                operator_sets.append(_operators_of_converted_model(inputs, model, optimizer))
            else:
                operator_sets.append(_operators_of_model(inputs, model, optimizer))

    kept = merge_operator_sets(operator_sets)
    if kept.operators is not None:
        names = {(operator.domain, operator.name) for operator in kept.operators}
        log.info("Keeping %d operators", len(names))
    return replace(inputs, operators=kept.as_config())


def _operators_of_converted_model(inputs: SourceInputs, model: ModelInfo, optimizer: Optimizer) -> OperatorSet:
    """A minimal build runs the converted .ort file as it is, so it needs exactly that file's operators."""
    typed = typed_operators(optimizer.store, inputs, [optimizer.as_ort_file(model)])
    if inputs.settings.source.reduce_types:
        return typed
    return OperatorSet(typed.operators)


def _operators_of_model(inputs: SourceInputs, model: ModelInfo, optimizer: Optimizer) -> OperatorSet:
    """Return the operators that the reference runtime uses for the model, and those that the target may add."""
    settings = inputs.settings
    observed = observed_operators(model, optimizer)
    foreseen = predicted_operators(model, observed, settings.target, settings.provider_names)

    types = {}
    if _can_reduce_types(settings, model):
        ort_files = optimizer.at_every_level(model, ".ort")
        types = typed_operators(optimizer.store, inputs, ort_files).types
        # No run has shown which types these operators get, so they keep all of them.
        for operator in foreseen - observed:
            types.pop((operator.domain, operator.name), None)
    return OperatorSet(frozenset(observed | foreseen), types)


def _can_reduce_types(settings: CompileSettings, model: ModelInfo) -> bool:
    if not settings.source.reduce_types:
        return False
    # Arm has float16 kernels where the reference inserts casts, so the reference would report the wrong types.
    return not (settings.target.arch == "aarch64" and has_float16(model))
