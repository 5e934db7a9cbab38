"""Running a model on the reference, on this machine."""

from dataclasses import dataclass, replace

from ortbuild.errors import BadInput, BuildFailed, OrtbuildError
from ortbuild.models.info import ModelInfo
from ortbuild.models.levels import blame_optimizer
from ortbuild.models.load_errors import load_error
from ortbuild.models.probe.arrays import Arrays, load, save
from ortbuild.models.reference import REFERENCE_INSTALLATION, CustomOps, Reference, cpu_settings, reference_runner
from ortbuild.models.session import Outcome, run_model
from ortbuild.models.unsigned_weights import with_unsigned_weights
from ortbuild.recipe import SessionSettings
from ortbuild.store import Store
from ortbuild.targets import host, series
from ortbuild.targets.source_ranges import newest_release


@dataclass(frozen=True)
class ReferenceRun:
    outcome: Outcome
    outputs: Arrays
    """Empty unless the run succeeded."""


@dataclass(frozen=True)
class ReferenceRuns:
    store: Store
    reference: Reference
    session: SessionSettings
    custom_ops: CustomOps

    def run(self, model: ModelInfo, feed: Arrays) -> ReferenceRun:
        """Run the model. Where this machine's CPU would saturate, the outputs are the exact ones."""
        run = self._run_with(self.session, model, feed)
        if not run.outcome.succeeded or host().arch != "x86_64":
            return run
        with self.store.scratch() as scratch:
            copy = with_unsigned_weights(model, scratch / model.path.name)
            exact = self._run_with(self.session, copy, feed).outputs if copy else None
        return replace(run, outputs=exact or run.outputs)

    def _run_with(self, session: SessionSettings, model: ModelInfo, feed: Arrays) -> ReferenceRun:
        runner = reference_runner(self.store, self.reference, self.custom_ops)
        libraries = tuple(str(library) for library in self.custom_ops.libraries)
        installation = replace(REFERENCE_INSTALLATION, custom_ops=libraries)

        with self.store.scratch() as job:
            inputs = job / "feed.npz"
            save(str(inputs), feed)
            settings = cpu_settings(session)
            outcome = run_model(runner, job, installation, model=model, inputs=inputs, settings=settings)
            outputs = load(str(outcome.outputs)) if outcome.succeeded else {}
        return ReferenceRun(outcome, outputs)

    def require_sound_optimizer(self, model: ModelInfo, outcome: Outcome, feed: Arrays) -> None:
        """Raise an error if this failed run would have worked with less optimization."""
        if not outcome.failed_on_model:
            return
        diagnosis = blame_optimizer(self.session, lambda lower: self._run_with(lower, model, feed).outcome.succeeded)
        if diagnosis:
            failure = f"The official {self.reference.name} fails on {model.path.name} while {outcome.stage}"
            raise BadInput(f"{failure}: {outcome.failure_cause.strip()}\n{diagnosis.message}", diagnosis.fix)

    def error_for(self, outcome: Outcome, model: ModelInfo) -> OrtbuildError:
        """Return the error for a failure that no other inputs would avoid."""
        if outcome.failed_to_load_model:
            fix = "Check the model with `onnx.checker`."
            if series(self.reference.version) < series(newest_release()):
                fix += f" Or try ONNX Runtime {newest_release()}."
            return load_error(
                f"Even the official {self.reference.name} cannot load {model.path.name} on this machine",
                outcome.failure_cause,
                self.reference.version,
                unknown_fix=fix,
            )

        if outcome.failed_to_import_numpy:
            return BuildFailed(
                f"The NumPy of the reference, {self.reference.name}, fails on this machine: {outcome.failure_cause}",
                "NumPy 2.4 and later need SSE4.2 on x86-64. Build on a machine that runs NumPy.",
            )
        return BuildFailed(
            f"The reference, {self.reference.name}, fails on this machine: {outcome.failure_cause}",
            "Choose another with `verify.reference`.",
        )
