"""Making a case: choosing inputs on which an error would show, and recording what the reference gives for them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ortbuild.checks.proof.case_files import EXPECTED_FILE, INPUTS_FILE, INSTRUMENTED_FOLDER, CaseOrigin
from ortbuild.checks.proof.numbers.inner_tensors import find_inner_tensors
from ortbuild.checks.proof.reference_runs import ReferenceRuns
from ortbuild.files import remove
from ortbuild.models.comparison import is_all_nan, shows_arithmetic, zeros_would_pass
from ortbuild.models.feeds import NeedsInputs, louder_feeds, read_user_feed, seeded_feeds
from ortbuild.models.graphs import parse_model_proto
from ortbuild.models.info import ModelInfo
from ortbuild.models.probe.arrays import Arrays, arrays_of_output, save
from ortbuild.models.rewrite import instrumented, random_nodes
from ortbuild.models.tolerances import Tolerances
from ortbuild.recipe import VerifySettings

# The inputs are chosen with these, so that they stay the same when the user widens a tolerance.
_DEFAULT_TOLERANCES = Tolerances(rtol=VerifySettings().rtol, atol=VerifySettings().atol)


class _Sample(NamedTuple):
    inputs: Arrays
    outputs: Arrays


@dataclass(frozen=True)
class CaseWriter:
    runs: ReferenceRuns
    model: ModelInfo
    input_file: Path | None
    folder: Path

    def write(self, tolerances: Tolerances | None) -> CaseOrigin:
        """Write the case's files into the folder, and return how the expected arrays were obtained."""
        user_feed = read_user_feed(self.model, self.input_file) if self.input_file else None
        feeds = [user_feed.inputs] if user_feed else seeded_feeds(self.model)

        if tolerances is None:
            self._write_inputs_only(feeds)
            return CaseOrigin("`compare` is false")
        if user_feed and user_feed.expected_outputs is not None:
            return self._write_given(_Sample(user_feed.inputs, user_feed.expected_outputs), tolerances)
        if not self.runs.custom_ops.can_load_here:
            return CaseOrigin(
                "the reference cannot load the target's custom operators; add the expected outputs to the .npz"
            )
        return self._write_from_reference(feeds, tolerances)

    def _write_inputs_only(self, feeds: Iterable[Arrays]) -> None:
        if self.input_file or not self.runs.custom_ops.can_load_here:
            inputs = next(iter(feeds))
        else:
            inputs = self._first_usable(self.model, feeds, accepts_nan=True).inputs
        save(str(self.folder / INPUTS_FILE), inputs)

    def _write_given(self, sample: _Sample, tolerances: Tolerances) -> CaseOrigin:
        """The user's outputs are the judge. The reference is asked only about those that zeros would pass."""
        origin = CaseOrigin("the outputs in the .npz", is_given=True)
        mute_outputs = self._mute_outputs(sample.outputs, tolerances)
        if mute_outputs and (self._has_random_nodes() or not self.runs.custom_ops.can_load_here):
            mute_outputs = []
        return self._write_arrays(sample, origin, mute_outputs, tolerances)

    def _write_from_reference(self, feeds: Iterable[Arrays], tolerances: Tolerances) -> CaseOrigin:
        origin = CaseOrigin(self.runs.reference.name, is_seeded=self._has_random_nodes())
        model = self.model
        if origin.is_seeded:
            model = instrumented(model, self._instrumented_file, {})

        sample = self._first_usable(model, feeds, accepts_nan=False)
        if not self.input_file:
            sample = self._least_mute(model, sample)
        return self._write_arrays(sample, origin, self._weak_outputs(sample.outputs, tolerances), tolerances)

    def _write_arrays(
        self, sample: _Sample, origin: CaseOrigin, weak_outputs: list[str], tolerances: Tolerances
    ) -> CaseOrigin:
        """Write the sample, with inner tensors that stand in for the outputs which would hide an error."""
        expected = sample.outputs
        inner = find_inner_tensors(self.runs, self.model, sample.inputs, weak_outputs, tolerances)
        if inner:
            # More outputs keep the optimizer from fusing some nodes, so the values must come from this very copy.
            copy = instrumented(self.model, self._instrumented_file, inner)
            run = self.runs.run(copy, sample.inputs)
            if run.outcome.succeeded:
                origin = replace(origin, inner_tensors=tuple(inner))
                expected = origin.arrays_to_compare(expected, run.outputs)
            elif origin.is_seeded:
                instrumented(self.model, self._instrumented_file, {})
            else:
                remove(self._instrumented_file)

        save(str(self.folder / INPUTS_FILE), sample.inputs)
        save(str(self.folder / EXPECTED_FILE), expected)
        return origin

    @property
    def _instrumented_file(self) -> Path:
        return self.folder / INSTRUMENTED_FOLDER / self.model.path.name

    def _has_random_nodes(self) -> bool:
        return bool(random_nodes(parse_model_proto(self.model.path)))

    def _first_usable(self, model: ModelInfo, feeds: Iterable[Arrays], *, accepts_nan: bool) -> _Sample:
        """Return the first inputs on which the reference runs the model, with its outputs."""
        problems = []
        failures = []
        for feed in feeds:
            run = self.runs.run(model, feed)
            if run.outcome.failed_on_inputs:
                problems.append(run.outcome.failure_cause)
                failures.append((run.outcome, feed))
            elif not run.outcome.succeeded:
                self.runs.require_sound_optimizer(model, run.outcome, feed)
                raise self.runs.error_for(run.outcome, model)
            elif is_all_nan(run.outputs) and not accepts_nan:
                problems.append("every output is NaN, which proves nothing")
            else:
                return _Sample(feed, run.outputs)

        for outcome, feed in failures:
            self.runs.require_sound_optimizer(model, outcome, feed)
        tried = f"the inputs in {self.input_file}" if self.input_file else "generated inputs"
        raise NeedsInputs(f"{model.path.name} does not run on {tried}: {problems[0]}")

    def _least_mute(self, model: ModelInfo, sample: _Sample) -> _Sample:
        """Return the sample, or one with louder inputs on which fewer outputs are mute."""
        mute_count = len(self._mute_outputs(sample.outputs, _DEFAULT_TOLERANCES))
        for feed in louder_feeds(sample.inputs):
            if mute_count == 0:
                break
            run = self.runs.run(model, feed)
            if not run.outcome.succeeded or not _is_finite(run.outputs):
                continue

            count = len(self._mute_outputs(run.outputs, _DEFAULT_TOLERANCES))
            if count < mute_count:
                sample = _Sample(feed, run.outputs)
                mute_count = count
        return sample

    def _mute_outputs(self, arrays: Arrays, tolerances: Tolerances) -> list[str]:
        """Return the outputs for which zeros would pass."""
        return [name for name in self.model.outputs if zeros_would_pass(arrays_of_output(name, arrays), tolerances)]

    def _weak_outputs(self, arrays: Arrays, tolerances: Tolerances) -> list[str]:
        """Return the outputs in which an error may not show."""
        weak_outputs = self._mute_outputs(arrays, tolerances)
        if tolerances.top_k:  # the user has said that the ranking is all that counts
            return weak_outputs

        for name in self.model.outputs:
            parts = arrays_of_output(name, arrays).values()
            if name not in weak_outputs and not any(shows_arithmetic(part) for part in parts):
                weak_outputs.append(name)
        return weak_outputs


def _is_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")
