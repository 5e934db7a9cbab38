"""From a recipe's models and configs to the operator config of its build."""

from collections.abc import Sequence
from dataclasses import replace

from ortbuild.models.info import ModelInfo
from ortbuild.models.operator_set import OperatorSet, merged, read_config
from ortbuild.models.operators import foreseen_operators, has_float16, observed_operators
from ortbuild.models.optimized import Optimizer
from ortbuild.progress import log
from ortbuild.stages.source.inputs import SourceInputs
from ortbuild.stages.source.tensor_types import typed_operators


def with_operators(inputs: SourceInputs, models: Sequence[ModelInfo], optimizer: Optimizer) -> SourceInputs:
    source = inputs.settings.source
    if not source.is_reduced:
        return inputs
    sets = [read_config(file) for file in source.operator_configs]
    if source.derives_operators:
        sets += [_needs_of(inputs, model, optimizer) for model in models]
    chosen = merged(sets)
    if chosen.operators is not None:
        log.info("Keeping %d operators", len({(each.domain, each.name) for each in chosen.operators}))
    return replace(inputs, operators=chosen.as_config())


def _needs_of(inputs: SourceInputs, model: ModelInfo, optimizer: Optimizer) -> OperatorSet:
    source = inputs.settings.source
    if source.minimal:  # it runs the converted file as it is
        found = typed_operators(optimizer.store, inputs, [optimizer.as_ort_file(model)])
        return found if source.reduce_types else OperatorSet(found.operators)
    observed = observed_operators(model, optimizer)
    foreseen = foreseen_operators(model, observed, inputs.settings.target, inputs.settings.provider_names)
    types = {}
    # Arm has float16 kernels where the reference inserts casts, so it would report the wrong types.
    if source.reduce_types and not (inputs.settings.target.arch == "aarch64" and has_float16(model)):
        types = typed_operators(optimizer.store, inputs, optimizer.every_form(model, ".ort")).types
        for unseen in foreseen - observed:
            types.pop((unseen.domain, unseen.name), None)
    return OperatorSet(frozenset(observed | foreseen), types)
