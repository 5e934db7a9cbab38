"""The proof: run each model on each provider, and compare the outputs with the reference's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.models.reference import ProofCase
from ortbuild.models.session import Outcome, run_model
from ortbuild.progress import log
from ortbuild.providers import Provider, find_provider, with_dependencies
from ortbuild.results import Finding, Proof, Report, not_run
from ortbuild.runners import Runner
from ortbuild.runners.qemu import QemuRunner
from ortbuild.stages.verify.causes import logged_errors
from ortbuild.stages.verify.compare import compare
from ortbuild.stages.verify.installed import InstalledArtifact, install, require_runtime
from ortbuild.stages.verify.launcher import AppUnderTest, prove_launcher
from ortbuild.stages.verify.settings import VerifyOptions
from ortbuild.stages.verify.testbed import NoTestbed, Testbed
from ortbuild.stages.verify.verdict import find_problem, finished_report, skip_reason
from ortbuild.store import Store


def prove(
    store: Store,
    testbed: Testbed | NoTestbed,
    contents: Contents,
    cases: Sequence[ProofCase],
    options: VerifyOptions,
    app: AppUnderTest | None = None,
) -> Report:
    """Run each case on each provider, and then the app, if the artifact is a bundle."""

    def pending_proof(model_name: str, provider_name: str) -> Proof:
        return Proof(contents.name, testbed.python, model_name, provider_name, mode="not-run", passed=None)

    runs = []
    for case in cases:
        for provider_name in options.providers:
            runs.append((case, pending_proof(case.model.path.name, provider_name)))
    pending_launcher = pending_proof("launcher", "cpu")

    report = Report()
    if isinstance(testbed, NoTestbed):
        require_runtime(contents)
        reason = f"{testbed.reason} {testbed.fix}"
        for _, pending in runs:
            report += not_run(pending, reason)
        if app:
            report += not_run(pending_launcher, reason)
        return report

    with store.scratch() as scratch:
        packages = [WheelTree(wheel.unpacked(store)) for wheel in testbed.packages]
        probe_program = app.probe_program if app else None
        installed = install(contents, testbed.python, packages, scratch / "job", probe_program)

        prover = _ModelProver(installed, testbed.runner, options)
        for case, pending in runs:
            try:
                report += prover.prove(pending, case)
            except MissingPrerequisiteError as error:
                report += not_run(pending, f"{error.message} {error.fix}")
        if app:
            report += prove_launcher(pending_launcher, installed, testbed.runner, app)
    return report


def session_providers(provider: Provider, options: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Return the providers for a session, by ORT's names and with their options.

    `provider` comes first. Those behind it take the nodes that it leaves.
    """
    chain = with_dependencies([provider.name, "cpu"])
    return {member.ort_name: options.get(member.name, {}) for member in chain}


@dataclass(frozen=True)
class _ModelProver:
    """Runs models on one installed artifact."""

    installed: InstalledArtifact
    runner: Runner
    options: VerifyOptions

    def prove(self, pending: Proof, case: ProofCase) -> Report:
        """Run the case on the provider that `pending` names, and complete that proof with the result."""
        provider = find_provider(pending.provider)
        if case.expected is None:
            return not_run(pending, case.reference)
        if self.installed.installation.library and not provider.is_cpu:
            return not_run(pending, "an SDK is proven on the cpu provider only")

        log.info("Running %s with %s on %s", pending.model, provider.name, self.runner.machine)
        device = provider.device(self.options.provider_options.get(provider.name, {}))
        outcome = self._run(case, provider, device)
        reason = skip_reason(outcome, provider)
        if reason:
            if self._can_load_without_gpu(provider):
                return self._load_without_gpu(pending, case, provider)
            return not_run(pending, reason)

        limits = self.options.verify
        proof = replace(
            pending,
            mode=self.runner.mode,
            machine=self.runner.machine,
            reference=case.reference,
            nodes=outcome.nodes,
        )
        problem = find_problem(
            outcome,
            provider,
            path=self.installed.name,
            machine=self.runner.machine,
            min_share=limits.min_share,
        )
        if problem:
            return finished_report(proof, problem)

        comparison = compare(outcome.outputs, case.expected, rtol=limits.rtol, atol=limits.atol)
        proof = replace(proof, max_difference=comparison.largest_difference)
        if comparison.mismatch:
            problem = self._output_mismatch(case, provider, comparison.mismatch)
        return finished_report(proof, problem)

    def _run(self, case: ProofCase, provider: Provider, device: str | None) -> Outcome:
        return run_model(
            self.runner,
            self.installed.job,
            self.installed.installation,
            model=case.model,
            inputs=case.inputs,
            settings=self.options.session,
            providers=session_providers(provider, self.options.provider_options),
            device=device,
        )

    def _output_mismatch(self, case: ProofCase, provider: Provider, mismatch: str) -> Finding:
        message = f"{case.model.path.name} on {provider.name} disagrees with {case.reference}: {mismatch}."
        fix = (
            "Quantized and 16-bit models differ between CPUs and providers; if that is the cause, "
            "raise `rtol` and `atol`. Otherwise the build is wrong."
        )
        return Finding("output-mismatch", "error", self.installed.name, message, fix)

    def _can_load_without_gpu(self, provider: Provider) -> bool:
        if not provider.no_driver_error:
            return False
        return isinstance(self.runner, QemuRunner) and self.runner.gpu_libraries is not None

    def _load_without_gpu(self, pending: Proof, case: ProofCase, provider: Provider) -> Report:
        """Check under qemu that a GPU provider at least loads.

        ORT resolves every symbol of a provider as it loads it. So if CUDA's runtime gets as far as to say that there
        is no driver, the provider has loaded.
        """
        log.info("Loading the %s provider as far as the driver", provider.name)
        outcome = self._run(case, provider, device=None)
        if re.search(str(provider.no_driver_error), f"{outcome.error} {outcome.log}"):
            return not_run(
                pending,
                "there is no GPU under qemu. The provider loads as far as the driver, "
                "with every other symbol resolved against NVIDIA's Arm libraries",
            )

        message = f"The {provider.name} provider does not load with the target's CUDA and cuDNN:"
        problem = Finding(
            code="provider-load",
            severity="error",
            path=self.installed.name,
            message=f"{message}\n{_load_failure_cause(outcome)}",
            fix="Build it against the versions that the target states.",
        )
        proof = replace(pending, mode=self.runner.mode, machine=self.runner.machine)
        return finished_report(proof, problem)


def _load_failure_cause(outcome: Outcome) -> str:
    errors = logged_errors(outcome.log)
    if errors:
        return errors
    if outcome.error:
        return outcome.error
    return f"Python exited with {outcome.exit_code}."
