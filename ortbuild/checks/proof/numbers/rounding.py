"""Measuring how far rounding can move a model's outputs.

No fixed limit would do. One differently rounded value moves the outputs of an int8 transformer by 15%, and those of a
single int8 layer by next to nothing.
"""

from dataclasses import replace

from ortbuild.checks.proof.model_runs import ModelRuns
from ortbuild.models.comparison import LARGEST_ROUNDING_ERROR, relative_error
from ortbuild.models.nudge import nudged_inputs, nudged_model
from ortbuild.models.operators import has_float16
from ortbuild.models.probe.arrays import Arrays, load, save
from ortbuild.models.rewrite import instrumented
from ortbuild.store import Store

ALWAYS_ROUNDING = 0.01
"""A relative error up to this is put down to rounding without a measurement."""
SHORT_FLOAT_STEP = 2e-3
"""A few steps of a number with 10 bits after the point, as float16 and TF32 have."""
_FLOAT_STEP = 1e-5  # about what a long sum of 32-bit floats gathers
_MARGIN = 2


def rounding_limit(runs: ModelRuns, outputs: Arrays, store: Store, step: float | None = None) -> float:
    """Return the largest relative error that rounding explains, by running the case again with nudged numbers.

    `outputs` are those of the case as it is. `step` is the size of a nudge, and by default suits the model's types.
    """
    case = runs.case
    step = step or (SHORT_FLOAT_STEP if has_float16(case.original) else _FLOAT_STEP)
    with store.scratch() as scratch:
        file = scratch / case.original.path.name
        copy = instrumented(case.original, file, dict.fromkeys(case.origin.inner_tensors))
        copy = nudged_model(copy, file, step)
        inputs = scratch / "inputs.npz"
        save(str(inputs), nudged_inputs(load(str(case.inputs)), step))

        outcome = replace(runs, case=replace(case, inputs=inputs)).run(copy)
        if not outcome.succeeded:
            return ALWAYS_ROUNDING
        moved = relative_error(load(str(outcome.outputs)), outputs)

    if moved == float("inf"):  # a shape has changed, which says nothing of how far values move
        return ALWAYS_ROUNDING
    return min(max(_MARGIN * moved, ALWAYS_ROUNDING), LARGEST_ROUNDING_ERROR)


def is_rounding(error: float, runs: ModelRuns, outputs: Arrays, store: Store, step: float | None = None) -> bool:
    """Return whether rounding explains a relative error. The other arguments are those of `rounding_limit`."""
    return error <= ALWAYS_ROUNDING or error <= rounding_limit(runs, outputs, store, step)


def percent(share: float) -> str:
    """Write a relative error with two significant digits. An infinite one is a wrong shape, or a NaN."""
    if share == float("inf"):
        return "entirely"
    return f"{float(f'{100 * share:.2g}'):g}%"
