"""Judging the outputs of a run that worked: passed, failed, or not proven."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ortbuild.models.comparison import (
    LARGEST_ROUNDING_ERROR,
    Comparison,
    compare,
    relative_error,
    type_mismatch,
    zeros_would_pass,
)
from ortbuild.models.graphs import parse_model_proto
from ortbuild.models.operators import has_low_precision
from ortbuild.models.probe.arrays import Arrays, load
from ortbuild.models.rewrite import random_nodes
from ortbuild.models.session import Outcome
from ortbuild.models.tolerance_advice import tolerance_advice
from ortbuild.models.tolerances import Tolerances
from ortbuild.progress import log
from ortbuild.results import Finding, Proof, Report
from ortbuild.stages.verify.cases import ProofCase
from ortbuild.stages.verify.model_runs import ModelRuns
from ortbuild.stages.verify.target_reference import TargetReference
from ortbuild.stages.verify.verdict import find_problem, finished_report, not_proven
from ortbuild.store import Store
from ortbuild.targets import host

REFERENCES_DIFFER = "references-differ"

# The largest relative error between two official builds that is put down to the rounding of 32-bit floats.
_FULL_PRECISION_ROUNDING_ERROR = 0.01


class _Observed(NamedTuple):
    arrays: Arrays
    problem: str | None = None
    """Why the arrays of the instrumented copy are missing, if they are."""


class _Expectation(NamedTuple):
    arrays: Arrays
    source: str


def why_unprovable(case: ProofCase) -> str | None:
    """Return why no run can pass this case, if that is so."""
    if case.tolerances is None or case.expected is None:
        return case.origin.description
    if zeros_would_pass(load(str(case.expected)), case.tolerances, case.origin.inner_tensors):
        return _mute_reason(case)
    return None


def _mute_reason(case: ProofCase) -> str:
    remedy = "real inputs" if case.has_random_inputs else "other inputs"
    return f"a runtime that returns zeros would pass too; it needs {remedy} or tighter tolerances"


@dataclass(frozen=True)
class Judge:
    runs: ModelRuns
    proof: Proof
    """The proof to complete."""
    tolerances: Tolerances
    target_references: Sequence[TargetReference]
    store: Store

    @property
    def _case(self) -> ProofCase:
        return self.runs.case

    def judge(self, outcome: Outcome) -> Report:
        """Compare the outputs of the model's run, and those of its instrumented copy, with the expected ones."""
        actual, problem = self._observe(self.runs, outcome)
        expected = _Expectation(load(str(self._case.expected)), self._case.origin.description)
        if problem:
            expected = expected._replace(arrays=self._without_inner_tensors(expected.arrays))
            if self._case.origin.is_seeded or zeros_would_pass(expected.arrays, self.tolerances):
                return not_proven(self._recorded(expected), f"a copy with seeds or more outputs did not run: {problem}")

        comparison = self._compare(actual, expected)
        if not comparison.mismatch:
            return self._agreed(expected, comparison)
        if self._case.origin.is_given or _is_beyond_doubt(actual, expected.arrays, self.tolerances):
            return self._failed(actual, expected, comparison)
        return self._judge_disagreement(actual, expected, comparison)

    def _judge_disagreement(self, actual: Arrays, expected: _Expectation, comparison: Comparison) -> Report:
        """Tell a wrong build from one that differs from the reference only as the official one does there."""
        reference = self._choose_target_reference()
        official = self._run_official(reference) if reference else None

        if reference and official:
            official_comparison = self._compare(actual, official)
            if not official_comparison.mismatch:
                return self._agreed_with_official(reference, official, official_comparison, expected, comparison)
            if self._has_other_generator and self.runs.provider.is_cpu:
                return self._failed(actual, official, official_comparison)

        if self._has_other_generator:
            reason = "the model has random nodes, and the same seeds give other numbers there than on the reference"
            return not_proven(self._recorded(expected), reason)
        return self._failed(actual, expected, comparison)

    def _agreed_with_official(
        self,
        reference: TargetReference,
        official: _Expectation,
        agreement: Comparison,
        expected: _Expectation,
        disagreement: Comparison,
    ) -> Report:
        """The official wheel may be wrong there too, so it must itself be close to the reference."""
        if self._has_other_generator:
            return self._agreed(official, agreement)

        limit = LARGEST_ROUNDING_ERROR if self._has_low_precision else _FULL_PRECISION_ROUNDING_ERROR
        if relative_error(official.arrays, expected.arrays) > limit:
            reason = f"it agrees with {official.source}, but both are far from {expected.source} on this machine"
            return not_proven(self._recorded(official, agreement), f"{reason}: {disagreement.mismatch}")

        message = (
            f"For {self.proof.model}, even the official {reference.name} on the target differs from "
            f"{expected.source} on this machine, by up to {disagreement.largest_difference:.2g}. "
            "Rounding differs between CPUs and releases."
        )
        fix = "Check that your app tolerates such differences."
        note = Finding(REFERENCES_DIFFER, "note", self.proof.artifact, message, fix)
        return Report((note,)) + self._agreed(official, agreement)

    def _choose_target_reference(self) -> TargetReference | None:
        for reference in self.target_references:
            # A wheel always agrees with itself. Only for low precision is it let in, since no other release agrees.
            is_the_artifact = reference.runtime.name == self.proof.artifact
            if not is_the_artifact or (self._has_low_precision and not self._has_other_generator):
                return reference
        return None

    def _run_official(self, reference: TargetReference) -> _Expectation | None:
        log.info("Running %s with the official %s on %s", self.proof.model, reference.name, self.proof.machine)
        with self.runs.with_official(reference, self.store) as runs:
            # The outputs of the model itself are not compared if it has random nodes.
            outcome = None if self._case.origin.is_seeded else runs.run(self._case.model)
            if outcome and not outcome.succeeded:
                log.info("It does not run there: %s", outcome.failure_cause)
                return None
            arrays, problem = self._observe(runs, outcome)
        return None if problem else _Expectation(arrays, f"{reference.name} on the target")

    def _observe(self, runs: ModelRuns, outcome: Outcome | None) -> _Observed:
        """Return the arrays to compare: the outputs of `outcome`, and those that only the instrumented copy has."""
        outputs = {}
        if outcome and not self._case.origin.is_seeded:
            outputs = load(str(outcome.outputs))
        if not self._case.instrumented:
            return _Observed(outputs)

        copy_outcome = runs.run(self._case.instrumented)
        problem = find_problem(copy_outcome, runs.provider, path=self.proof.artifact, machine=runs.runner.machine)
        if problem:
            return _Observed(outputs, copy_outcome.not_run or problem.message)

        return _Observed(self._case.origin.arrays_to_compare(outputs, load(str(copy_outcome.outputs))))

    @cached_property
    def _has_low_precision(self) -> bool:
        return has_low_precision(self._case.original)

    @property
    def _has_other_generator(self) -> bool:
        """Whether seeds give other numbers than on the reference. They come from the C++ library, or the provider."""
        if not self._case.origin.is_seeded:
            return False
        return self.runs.installed.target.os != host().os or not self.runs.provider.is_cpu

    def _without_inner_tensors(self, arrays: Arrays) -> Arrays:
        return {name: array for name, array in arrays.items() if name not in self._case.origin.inner_tensors}

    def _compare(self, actual: Arrays, expected: _Expectation) -> Comparison:
        return compare(actual, expected.arrays, self.tolerances, self._case.origin.inner_tensors)

    def _recorded(self, expected: _Expectation, comparison: Comparison | None = None) -> Proof:
        """Return the proof with a record of what was compared, and how."""
        return replace(
            self.proof,
            reference=expected.source,
            max_difference=comparison.largest_difference if comparison else None,
            tolerances=self.tolerances.in_use(),
            inner_tensors=[name for name in self._case.origin.inner_tensors if name in expected.arrays],
        )

    def _agreed(self, expected: _Expectation, comparison: Comparison) -> Report:
        proof = self._recorded(expected, comparison)
        if zeros_would_pass(expected.arrays, self.tolerances, proof.inner_tensors):
            return not_proven(proof, _mute_reason(self._case))
        return finished_report(proof, problem=None)

    def _failed(self, actual: Arrays, expected: _Expectation, comparison: Comparison) -> Report:
        proof = self._recorded(expected, comparison)
        advice = tolerance_advice(actual, expected.arrays, self.tolerances, proof.inner_tensors)
        message = f"{proof.model} on {proof.provider} disagrees with {expected.source}: {comparison.mismatch}. {advice}"
        return finished_report(proof, Finding("output-mismatch", "error", proof.artifact, message, self._fix()))

    def _fix(self) -> str:
        where = f"under `verify.models` for {self.proof.model}, or with `ortbuild verify --model-option`"
        if self._case.origin.is_given and random_nodes(parse_model_proto(self._case.original.path)):
            return "The model has random nodes. Leave the outputs out of the .npz, and it is compared with fixed seeds."
        if self._case.origin.is_given:
            return f"Check the outputs in the .npz. If such a difference is acceptable, set a tolerance {where}."
        if not self._has_low_precision:
            return f"A large difference means that the build is wrong. To accept a small one, set a tolerance {where}."

        fix = (
            "A quantized or 16-bit model magnifies the rounding of each CPU, provider and release. "
            f"If such a difference is acceptable, set a tolerance {where}."
        )
        if self.proof.mode != "native" and not self.target_references:
            fix += (
                " There was no official wheel for the target to compare with."
                " If one is published, `ortbuild lock` adds it to an older lock."
            )
        return fix


def _is_beyond_doubt(actual: Arrays, expected: Arrays, tolerances: Tolerances) -> bool:
    """Return whether outputs are wrong in a way that neither rounding nor other random numbers could explain."""
    shared = {name: array for name, array in actual.items() if name in expected}
    if type_mismatch(shared, {name: expected[name] for name in shared}):
        return True

    numbers = [array for array in actual.values() if array.dtype.kind == "f" and array.size > 1]
    is_blank = bool(numbers) and not any(np.nan_to_num(array).any() for array in numbers)
    expected_numbers = {name: array for name, array in expected.items() if array.dtype.kind == "f" and array.size > 1}
    return is_blank and not zeros_would_pass(expected_numbers, tolerances)
