"""The proof: run each model on each provider, and compare with the reference."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.models.reference import ProofCase
from ortbuild.models.session import Outcome, run_model
from ortbuild.progress import log
from ortbuild.providers import Provider, find_provider, with_foundations
from ortbuild.results import Finding, Proof, Report, not_run
from ortbuild.runners import Runner
from ortbuild.runners.qemu import QemuRunner
from ortbuild.stages.verify.causes import explain_failure, telling_lines
from ortbuild.stages.verify.compare import compare
from ortbuild.stages.verify.installed import InstalledArtifact, install, require_runtime
from ortbuild.stages.verify.launcher import AppUnderTest, prove_launcher
from ortbuild.stages.verify.settings import VerifyOptions
from ortbuild.stages.verify.testbed import NoTestbed, Testbed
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
    blanks = [
        (case, Proof(contents.name, testbed.python, case.model.path.name, provider, "not-run", None))
        for case in cases
        for provider in options.providers
    ]
    launcher_blank = Proof(contents.name, testbed.python, "launcher", "cpu", "not-run", None)
    if isinstance(testbed, NoTestbed):
        require_runtime(contents)
        proofs = [blank for _, blank in blanks]
        if app:
            proofs.append(launcher_blank)
        reason = f"{testbed.reason} {testbed.fix}"
        return Report(verification=tuple(replace(proof, reason=reason) for proof in proofs))

    report = Report()
    with store.scratch() as scratch:
        packages = [WheelTree(wheel.unpacked(store)) for wheel in testbed.packages]
        installed = install(contents, testbed.python, packages, scratch / "job", app.probe_program if app else None)
        for case, blank in blanks:
            try:
                report += _prove_one(blank, installed, testbed.runner, case, options)
            except MissingPrerequisiteError as error:
                report += not_run(blank, f"{error.message} {error.fix}")
        if app:
            report += prove_launcher(launcher_blank, installed, testbed.runner, app)
    return report


def session_providers(provider: Provider, options: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """The provider first, and behind it those that take the nodes that it leaves."""
    return {each.ort_name: options.get(each.name, {}) for each in with_foundations([provider.name, "cpu"])}


def _prove_one(
    blank: Proof, installed: InstalledArtifact, runner: Runner, case: ProofCase, options: VerifyOptions
) -> Report:
    provider = find_provider(blank.provider)
    if case.expected is None:
        return not_run(blank, case.reference)
    if installed.installation.library and not provider.is_cpu:
        return not_run(blank, "an SDK is proven on the cpu provider only")
    log.info("Running %s with %s on %s", blank.model, provider.name, runner.machine)
    outcome = run_model(
        runner,
        installed.job,
        installed.installation,
        case.model,
        case.inputs,
        options.session,
        session_providers(provider, options.provider_options),
        provider.device(options.provider_options.get(provider.name, {})),
    )
    problem = absent_provider(outcome, provider, installed.name)
    if outcome.not_run and not problem:
        if provider.no_driver_error and isinstance(runner, QemuRunner) and runner.gpu_libraries:
            return _load_without_gpu(blank, installed, runner, case, options)
        return not_run(blank, outcome.not_run)
    proof = replace(blank, mode=runner.mode, machine=runner.machine, reference=case.reference, nodes=outcome.nodes)
    if not (problem or outcome.succeeded):
        problem = explain_failure(outcome, installed.name, runner.machine)
    problem = problem or fallback(outcome, provider, installed.name, options.verify.min_share)
    if not problem:
        result = compare(outcome.outputs, case.expected, options.verify.rtol, options.verify.atol)
        proof = replace(proof, max_difference=result.largest_difference)
        if result.mismatch:
            problem = Finding(
                "output-mismatch",
                "error",
                installed.name,
                f"{blank.model} on {provider.name} disagrees with {case.reference}: {result.mismatch}.",
                "Quantized and 16-bit models differ between CPUs and providers; if that is the cause, "
                "raise `rtol` and `atol`. Otherwise the build is wrong.",
            )
    proof = replace(proof, passed=problem is None, reason=problem.message if problem else None)
    return Report((problem,) if problem else (), (proof,))


def _load_without_gpu(
    blank: Proof, installed: InstalledArtifact, runner: Runner, case: ProofCase, options: VerifyOptions
) -> Report:
    """ORT resolves every symbol of the provider as it loads it. So an answer from CUDA's runtime shows that it did."""
    provider = find_provider(blank.provider)
    log.info("Loading the %s provider as far as the driver", provider.name)
    providers = session_providers(provider, options.provider_options)
    outcome = run_model(
        runner, installed.job, installed.installation, case.model, case.inputs, options.session, providers
    )
    if re.search(str(provider.no_driver_error), f"{outcome.error} {outcome.log}"):
        return not_run(
            blank,
            "there is no GPU under qemu. The provider loads as far as the driver, "
            "with every other symbol resolved against NVIDIA's Arm libraries",
        )
    cause = telling_lines(outcome.log) or outcome.error or f"Python exited with {outcome.code}."
    problem = Finding(
        "provider-load",
        "error",
        installed.name,
        f"The {provider.name} provider does not load with the target's CUDA and cuDNN:\n{cause}",
        "Build it against the versions that the target states.",
    )
    proof = replace(blank, mode=runner.mode, machine=runner.machine, passed=False, reason=problem.message)
    return Report((problem,), (proof,))


def absent_provider(outcome: Outcome, provider: Provider, path: str) -> Finding | None:
    if outcome.available is None or provider.ort_name in outcome.available:
        return None
    return Finding(
        "provider-missing",
        "error",
        path,
        f"This ONNX Runtime was built without {provider.name}. It has {', '.join(outcome.available)}.",
        f"Use {provider.distribution or 'a source build'}, which has it.",
    )


def fallback(outcome: Outcome, provider: Provider, path: str, min_share: float = 0) -> Finding | None:
    """ORT falls back to the CPU without raising, so only the nodes' places tell."""
    ran = sum(place == provider.ort_name for place in outcome.nodes.values())
    if provider.is_cpu or (ran and ran / len(outcome.nodes) >= min_share):
        return None
    if ran:
        message = f"{provider.name} ran {ran} of {len(outcome.nodes)} nodes, less than the share of {min_share:g}."
        return Finding("provider-share", "error", path, message, "`nodes` in the JSON report shows the others.")
    loaded = provider.ort_name in outcome.providers
    cause = telling_lines(outcome.log) or ("It supports none of this model's nodes." if loaded else "")
    return Finding(
        "provider-fallback",
        "error",
        path,
        f"{provider.name} ran no node, and ONNX Runtime fell back to the CPU.\n{cause}".strip(),
        f"Check its options. `ortbuild doctor --provider {provider.name}` on that machine names the cause.",
    )
