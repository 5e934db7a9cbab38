"""The reference runs. Whatever would make the proof fail or skip is found here, before the compile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.models.info import ModelInfo, require_loadable
from ortbuild.models.optimized import Optimizer
from ortbuild.pipeline.context import BuildContext
from ortbuild.pipeline.fetch import PythonInputs
from ortbuild.stages.source.inputs import SourceInputs
from ortbuild.stages.source.operators import with_operators
from ortbuild.stages.verify.cases import ProofCase, prepare_cases
from ortbuild.stages.verify.testbed import NoTestbed


@dataclass(frozen=True)
class Prepared:
    """The build for one Python version, ready to start."""

    inputs: PythonInputs
    """For a reduced build, these now hold its operator config."""
    cases: list[ProofCase]
    """Each model with its test inputs and the reference's outputs."""


def preflight(context: BuildContext, inputs: PythonInputs) -> Prepared:
    plan = context.plan
    proof = plan.proof
    require_loadable(proof.models, inputs.version, plan.origins.where("models"))
    if proof.options.verify.required:
        _require_testbeds(inputs)

    cases = prepare_cases(context.store, proof, inputs.reference)
    if proof.options.verify.required:
        _require_provable(cases, plan.origins.where("verify", "required"))
    if not isinstance(inputs.runtime, SourceInputs):
        return Prepared(inputs, cases)

    optimizer = Optimizer(context.store, inputs.reference, plan.target, proof.options.session, proof.custom_ops)
    if inputs.runtime.settings.source.minimal:  # it loads only .ort files
        cases = [_with_ort_file(case, optimizer) for case in cases]
    reduced = with_operators(inputs.runtime, proof.models, optimizer)
    return Prepared(replace(inputs, runtime=reduced), cases)


def _with_ort_file(case: ProofCase, optimizer: Optimizer) -> ProofCase:
    def converted(model: ModelInfo) -> ModelInfo:
        return model.stored_as(optimizer.as_ort_file(model))

    instrumented = converted(case.instrumented) if case.instrumented else None
    return replace(case, model=converted(case.model), instrumented=instrumented)


def _require_provable(cases: Sequence[ProofCase], where: str) -> None:
    from ortbuild.stages.verify.judge import why_unprovable  # it imports NumPy, which is slow

    for case in cases:
        reason = why_unprovable(case)
        if reason:
            raise MissingPrerequisiteError(
                f"{where}: the recipe requires a proof, and {case.model.path.name} cannot be proven: {reason}.",
                "Change its `verify.inputs` or `verify.models`, or remove `verify.required`.",
            )


def _require_testbeds(inputs: PythonInputs) -> None:
    testbeds = [inputs.testbed]
    if inputs.bundle:
        testbeds.append(inputs.bundle.testbed)

    for testbed in testbeds:
        if isinstance(testbed, NoTestbed):
            message = f"The recipe requires a proof, and it cannot run: {testbed.reason}"
            raise MissingPrerequisiteError(message, testbed.fix)
