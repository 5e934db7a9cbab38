"""The cases of a proof: each model with its inputs, and the outputs that the reference gives for them.

NumPy is imported inside the functions. It is slow to import, and a build whose cases are cached does not need it.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

from ortbuild.errors import BadInput, BuildFailed
from ortbuild.files import file_hash
from ortbuild.models.info import ModelInfo
from ortbuild.models.reference import (
    REFERENCE_INSTALLATION,
    CustomOps,
    ProofCase,
    Reference,
    cpu_settings,
    reference_runner,
)
from ortbuild.models.sample import sample_model
from ortbuild.models.session import Outcome, run_model
from ortbuild.process import last_lines
from ortbuild.recipe import SessionSettings
from ortbuild.stages.verify.settings import ProofSettings
from ortbuild.store import Store, fingerprint

# These are the files in a case's folder in the store.
_INPUTS_FILE = "inputs.npz"
_EXPECTED_FILE = "expected.npz"
_ORIGIN_FILE = "origin"


def prepare_cases(store: Store, settings: ProofSettings, reference: Reference) -> list[ProofCase]:
    """Return a case for each model, or one for the sample model if there are none."""
    maker = _CaseMaker(store, reference, settings.options.session, settings.custom_ops)
    models = settings.models or [sample_model(store)]
    return [maker.prepare(model, settings.input_files.get(model.path)) for model in models]


@dataclass(frozen=True)
class _CaseMaker:
    store: Store
    reference: Reference
    session: SessionSettings
    custom_ops: CustomOps

    def prepare(self, model: ModelInfo, input_file: Path | None) -> ProofCase:
        """Return the model's case. It is made once for each model, set of inputs and reference."""

        def fill(folder: Path) -> None:
            origin = self._write_arrays(folder, model, input_file)
            (folder / _ORIGIN_FILE).write_text(origin, encoding="utf-8")

        folder = self.store.tree(f"case-{self._cache_key(model, input_file)}", fill)
        expected = folder / _EXPECTED_FILE
        return ProofCase(
            model=model,
            inputs=folder / _INPUTS_FILE,
            expected=expected if expected.exists() else None,
            reference=(folder / _ORIGIN_FILE).read_text(encoding="utf-8"),
        )

    def _cache_key(self, model: ModelInfo, input_file: Path | None) -> str:
        files = [*model.files.values(), *self.custom_ops.libraries]
        if input_file:
            files.append(input_file)
        file_hashes = [file_hash(file) for file in files]
        wheel_hashes = [wheel.sha256 for wheel in self.reference.wheels]
        return fingerprint(file_hashes, wheel_hashes, self.session.model_dump(), self.custom_ops.can_load_here)

    def _write_arrays(self, folder: Path, model: ModelInfo, input_file: Path | None) -> str:
        """Write the inputs and the expected outputs. Return where those outputs come from, or why there are none."""
        from ortbuild.models.feeds import GIVE_INPUTS, read_user_feed, seeded_feeds
        from ortbuild.models.probe.arrays import save

        user_feed = read_user_feed(model, input_file) if input_file else None
        if user_feed and user_feed.expected_outputs is not None:
            save(str(folder / _INPUTS_FILE), user_feed.inputs)
            save(str(folder / _EXPECTED_FILE), user_feed.expected_outputs)
            return "the outputs in the .npz"
        if not self.custom_ops.can_load_here:
            return "the reference cannot load the target's custom operators; add the expected outputs to the .npz"

        candidates = [user_feed.inputs] if user_feed else seeded_feeds(model)
        problems = []
        for feed in candidates:
            save(str(folder / _INPUTS_FILE), feed)
            problem = self._write_expected(folder, model)
            if problem is None:
                return self.reference.name
            problems.append(problem)

        tried = f"the inputs in {input_file}" if input_file else "generated inputs"
        raise BadInput(f"{model.path.name} does not run on {tried}: {problems[0]}", GIVE_INPUTS)

    def _write_expected(self, folder: Path, model: ModelInfo) -> str | None:
        """Run the reference on the folder's inputs and keep its outputs, or return why these inputs will not do."""
        runner = reference_runner(self.store, self.reference, self.custom_ops)
        libraries = tuple(str(library) for library in self.custom_ops.libraries)
        installation = replace(REFERENCE_INSTALLATION, custom_ops=libraries)

        with self.store.scratch() as job:
            outcome = run_model(
                runner,
                job,
                installation,
                model=model,
                inputs=folder / _INPUTS_FILE,
                settings=cpu_settings(self.session),
            )
            if outcome.failed_on_inputs:
                return _failure_cause(outcome)
            if not outcome.succeeded:
                self._raise_failure(outcome, model)
            if _is_all_nan(outcome.outputs):
                return "every output is NaN or empty, which proves nothing"
            outcome.outputs.replace(folder / _EXPECTED_FILE)
        return None

    def _raise_failure(self, outcome: Outcome, model: ModelInfo) -> NoReturn:
        """Raise the error for a failure that no other inputs would avoid."""
        cause = _failure_cause(outcome)
        if outcome.failed_to_load_model:
            raise BadInput(
                f"Even the official {self.reference.name} cannot load {model.path.name}: {cause}",
                "Correct the model, name its operator library in `custom_ops`, or use a newer ONNX Runtime.",
            )
        raise BuildFailed(
            f"The reference, {self.reference.name}, fails on this machine: {cause}",
            "Choose another with `verify.reference`.",
        )


def _failure_cause(outcome: Outcome) -> str:
    if outcome.error:
        return outcome.error
    return f"exit code {outcome.exit_code}\n{last_lines(outcome.log, 5)}"


def _is_all_nan(outputs_file: Path) -> bool:
    import numpy as np

    from ortbuild.models.probe.arrays import load

    outputs = load(str(outputs_file)).values()
    return all(array.dtype.kind == "f" and np.isnan(array).all() for array in outputs)
