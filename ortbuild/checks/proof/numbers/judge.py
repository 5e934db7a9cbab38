"""Judging the outputs of a run that worked: passed, failed, or not proven."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ortbuild.checks.proof.cases import ProofCase
from ortbuild.checks.proof.model_runs import ModelRuns
from ortbuild.checks.proof.numbers.rounding import ALWAYS_ROUNDING, percent, rounding_limit
from ortbuild.checks.proof.numbers.saturation import find_saturation
from ortbuild.checks.proof.numbers.tf32 import tf32_finding
from ortbuild.checks.proof.target_reference import TargetReference
from ortbuild.models.comparison import Comparison, compare, relative_error, type_mismatch, zeros_would_pass
from ortbuild.models.graphs import parse_model_proto
from ortbuild.models.levels import blame_optimizer
from ortbuild.models.operators import has_low_precision
from ortbuild.models.probe.arrays import Arrays, load
from ortbuild.models.rewrite import random_nodes
from ortbuild.models.session import Outcome
from ortbuild.models.tolerance_advice import tolerance_advice
from ortbuild.models.tolerances import Tolerances
from ortbuild.progress import log
from ortbuild.recipe import SessionSettings
from ortbuild.results import Finding, Fix, Proof, Report, finished_report, not_proven
from ortbuild.store import Store
from ortbuild.targets import host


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
        actual, problem = self.runs.observe(outcome)
        expected = _Expectation(load(str(self._case.expected)), self._case.origin.description)
        if problem:
            for name in self._case.origin.inner_tensors:
                expected.arrays.pop(name, None)
            if self._case.origin.is_seeded or zeros_would_pass(expected.arrays, self.tolerances):
                return not_proven(self._recorded(expected), f"a copy with seeds or more outputs did not run: {problem}")

        comparison = self._compare(actual, expected)
        if not comparison.mismatch:
            return self._agreed(expected, comparison, actual)
        if _is_beyond_doubt(actual, expected.arrays, self.tolerances):
            return self._failed(actual, expected, comparison)

        saturation = find_saturation(self.runs, actual, self.tolerances, self.store)
        if saturation is None:
            return self._judge_disagreement(actual, expected, comparison)
        if saturation.finding.severity == "error":
            return finished_report(self._recorded(expected, comparison), saturation.finding)
        if self._compare(saturation.exact, expected).mismatch:
            return Report((saturation.finding,)) + self._judge_disagreement(actual, expected, comparison)
        return Report((saturation.finding,)) + self._agreed(expected, comparison, actual)

    def _judge_disagreement(self, actual: Arrays, expected: _Expectation, comparison: Comparison) -> Report:
        """Tell a wrong build from one that differs from the reference only as the official one does there."""
        if self._case.origin.is_given:
            return self._failed(actual, expected, comparison)

        reference = self._choose_target_reference()
        if reference:
            log.info("Running %s with the official %s on %s", self.proof.model, reference.name, self.proof.machine)
            with self.runs.with_official(reference, self.store) as runs:
                report = self._judge_by_official(runs, reference, actual, expected)
            if report:
                return report

        if self._has_other_generator:
            reason = "the model has random nodes, and the same seeds give other numbers there than on the reference"
            return not_proven(self._recorded(expected), reason)
        return self._failed(actual, expected, comparison)

    def _judge_by_official(
        self, runs: ModelRuns, reference: TargetReference, actual: Arrays, expected: _Expectation
    ) -> Report | None:
        """Return the result if the official wheel on the target, which `runs` has, decides it."""
        arrays = runs.run_and_observe()
        if arrays is None:
            log.info("It does not run there")
            return None
        official = _Expectation(arrays, f"{reference.name} on the target")
        agreement = self._compare(actual, official)
        if agreement.mismatch:
            is_only_judge = self._has_other_generator and self.runs.provider.is_cpu
            return self._failed(actual, official, agreement) if is_only_judge else None
        if self._has_other_generator:
            return self._agreed(official, agreement, actual)

        # The official wheel may be wrong there too, so it must itself be close to the reference.
        disagreement = self._compare(actual, expected)
        error = relative_error(official.arrays, expected.arrays)
        limit = rounding_limit(runs, official.arrays, self.store) if error > ALWAYS_ROUNDING else ALWAYS_ROUNDING
        if error > limit:
            problem = self._wrong_on_target(runs, official, expected, limit)
            return finished_report(self._recorded(expected, disagreement), problem)

        message = (
            f"For {self.proof.model}, even the official {reference.name} on the target differs from "
            f"{expected.source} on this machine, by up to {disagreement.largest_difference:.2g}. "
            f"That is {percent(error)} overall, and rounding explains up to {percent(limit)} for this model."
        )
        fix = "Check that your app tolerates such differences."
        note = Finding("references-differ", "note", self.proof.artifact, message, fix)
        return Report((note,)) + self._agreed(official, agreement, actual)

    def _wrong_on_target(
        self, runs: ModelRuns, official: _Expectation, expected: _Expectation, limit: float
    ) -> Finding:
        """Return the error for outputs that are far off with the official wheel too, with the cause if it shows."""

        def is_right(settings: SessionSettings) -> bool:
            arrays = runs.with_session(settings).run_and_observe()
            return arrays is not None and relative_error(arrays, expected.arrays) <= limit

        message = (
            f"{self.proof.model} gives wrong numbers on {self.proof.machine}: its outputs are "
            f"{percent(relative_error(official.arrays, expected.arrays))} off those of {expected.source}, "
            f"and rounding explains at most {percent(limit)} for this model. "
            f"The build is not the cause, since {official.source} gives the same."
        )
        fix: str = self._set_a_tolerance("Try another release, or the model with 32-bit floats. To accept it")
        diagnosis = blame_optimizer(runs.options.session, is_right)
        if diagnosis:
            message, fix = f"{message} {diagnosis.message}", diagnosis.fix
        return Finding("output-mismatch", "error", self.proof.artifact, message, fix)

    def _choose_target_reference(self) -> TargetReference | None:
        for reference in self.target_references:
            # A wheel always agrees with itself. Only for low precision is it let in, since no other release agrees.
            is_the_artifact = reference.runtime.name == self.proof.artifact
            if not is_the_artifact or (self._has_low_precision and not self._has_other_generator):
                return reference
        return None

    @cached_property
    def _has_low_precision(self) -> bool:
        return has_low_precision(self._case.original)

    @property
    def _has_other_generator(self) -> bool:
        """Whether seeds give other numbers than on the reference. They come from the C++ library, or the provider."""
        if not self._case.origin.is_seeded:
            return False
        return self.runs.installed.target.os != host().os or not self.runs.provider.is_cpu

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

    def _agreed(self, expected: _Expectation, comparison: Comparison, actual: Arrays) -> Report:
        proof = self._recorded(expected, comparison)
        if zeros_would_pass(expected.arrays, self.tolerances, proof.inner_tensors):
            return not_proven(proof, _mute_reason(self._case))
        return finished_report(proof, tf32_finding(self.runs, actual, self.tolerances, self.store))

    def _failed(self, actual: Arrays, expected: _Expectation, comparison: Comparison) -> Report:
        proof = self._recorded(expected, comparison)
        advice = tolerance_advice(actual, expected.arrays, self.tolerances, proof.inner_tensors)
        message = f"{proof.model} on {proof.provider} disagrees with {expected.source}: {comparison.mismatch}. {advice}"
        return finished_report(proof, Finding("output-mismatch", "error", proof.artifact, message, self._fix()))

    def _set_a_tolerance(self, condition: str) -> Fix:
        advice = f"{condition}, set a tolerance under `verify.models` for {self.proof.model}"
        return Fix(command=f"{advice}, or with `ortbuild verify --model-option`.", recipe=f"{advice}.")

    def _fix(self) -> str:
        if self._case.origin.is_given and random_nodes(parse_model_proto(self._case.original.path)):
            return "The model has random nodes. Leave the outputs out of the .npz, and it is compared with fixed seeds."
        if self._case.origin.is_given:
            return self._set_a_tolerance("Check the outputs in the .npz. If such a difference is acceptable")
        if not self._has_low_precision:
            return self._set_a_tolerance("A large difference means that the build is wrong. To accept a small one")

        cause = "A quantized or 16-bit model magnifies the rounding of each CPU, provider and release."
        if self.proof.mode != "native" and not self.target_references:
            cause += (
                " There was no official wheel for the target to compare with."
                " If one is published, `ortbuild lock` adds it to an older lock."
            )
        return self._set_a_tolerance(f"{cause} If such a difference is acceptable")


def _is_beyond_doubt(actual: Arrays, expected: Arrays, tolerances: Tolerances) -> bool:
    """Return whether outputs are wrong in a way that neither rounding nor other random numbers could explain."""
    shared = {name: array for name, array in actual.items() if name in expected}
    if type_mismatch(shared, {name: expected[name] for name in shared}):
        return True

    numbers = [array for array in actual.values() if array.dtype.kind == "f" and array.size > 1]
    is_blank = bool(numbers) and not any(np.nan_to_num(array).any() for array in numbers)
    expected_numbers = {name: array for name, array in expected.items() if array.dtype.kind == "f" and array.size > 1}
    return is_blank and not zeros_would_pass(expected_numbers, tolerances)
