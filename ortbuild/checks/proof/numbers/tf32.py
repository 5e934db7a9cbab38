"""Reporting what TF32 changes. A proof turns it off, and an app gets it unless it does so too."""

from dataclasses import replace

from ortbuild.checks.proof.model_runs import ModelRuns
from ortbuild.checks.proof.numbers.rounding import SHORT_FLOAT_STEP, is_rounding, percent
from ortbuild.models.comparison import compare, relative_error
from ortbuild.models.probe.arrays import Arrays
from ortbuild.models.tolerances import Tolerances
from ortbuild.results import Finding
from ortbuild.store import Store

_TURN_IT_OFF = (
    "set the CUDA provider's option `use_tf32` to 0, in your app and in `provider_options`. "
    "TensorRT, and releases before 1.18, need NVIDIA_TF32_OVERRIDE=0 in the environment instead."
)


def tf32_finding(runs: ModelRuns, exact: Arrays, tolerances: Tolerances, store: Store) -> Finding | None:
    """Run the case as an app would, and say how that differs from `exact`, the outputs without TF32."""
    if not runs.provider.uses_tf32:
        return None
    as_in_app = replace(runs, allows_tf32=True)
    path = runs.installed.name
    subject = f"{runs.case.original.path.name} on {runs.provider.name}"

    outcome = as_in_app.run(runs.case.model)
    problem = runs.problem_of(outcome)
    if problem:
        return replace(problem, message=f"{subject} works only with TF32 off. {problem.message}")
    usual, copy_problem = as_in_app.observe(outcome)
    if copy_problem:  # the inner tensors are missing, or for a model with random nodes everything
        exact = {name: array for name, array in exact.items() if name in usual}

    comparison = compare(usual, exact, tolerances, runs.case.origin.inner_tensors)
    if not comparison.mismatch and not comparison.largest_difference:
        return None
    effect = (
        f"{subject} was proven with TF32 off. By default this GPU uses TF32, "
        f"which moves the values by up to {comparison.largest_difference:.2g}"
    )
    if not comparison.mismatch:
        return Finding("tf32", "note", path, f"{effect}, within the tolerances.", f"For exact values, {_TURN_IT_OFF}")

    error = relative_error(usual, exact)
    if not is_rounding(error, runs, exact, store, SHORT_FLOAT_STEP):
        message = f"{effect}. That is more than its rounding explains: {comparison.mismatch}."
        return Finding("output-mismatch", "error", path, message, f"To turn it off, {_TURN_IT_OFF}")
    message = f"{effect} ({percent(error)} overall), which is beyond the tolerances."
    return Finding("tf32", "warning", path, message, f"If your app cannot take that, {_TURN_IT_OFF}")
