"""The proof: run each model on each provider, and compare with the reference."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ortbuild.checks.causes import explain_failure, telling_lines
from ortbuild.checks.compare import compare
from ortbuild.checks.subject import Subject
from ortbuild.errors import MachineLacks
from ortbuild.models.reference import Case
from ortbuild.models.session import Outcome, run_model
from ortbuild.progress import log
from ortbuild.providers import Provider, find_provider, with_foundations
from ortbuild.recipe import SessionSettings, VerifySettings
from ortbuild.results import Finding, Proof, Report
from ortbuild.runners import Runner
from ortbuild.runners.qemu import QemuRunner

# CUDA's errors for a stub of the driver, a driver that is absent or too old, and no device.
_NO_DRIVER = re.compile(r"CUDA failure (34|35|100):")


@dataclass(frozen=True)
class Demands:
    providers: Sequence[str]
    provider_options: Mapping[str, dict[str, str]]
    session: SessionSettings
    verify: VerifySettings


def prove(subject: Subject, runner: Runner | MachineLacks, cases: Sequence[Case], demands: Demands) -> Report:
    """`runner` may be the reason why there is none."""
    report = Report()
    for case in cases:
        for name in demands.providers:
            blank = Proof(subject.name, subject.python, case.model.path.name, name, "not-run", None)
            try:
                if isinstance(runner, MachineLacks):
                    raise runner
                report += _prove_one(blank, subject, runner, case, demands)
            except MachineLacks as lack:
                report += not_run(blank, lack)
    return report


def session_providers(provider: Provider, options: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """The provider first, and behind it those that take the nodes that it leaves."""
    return {each.ort_name: options.get(each.name, {}) for each in with_foundations([provider.name, "cpu"])}


def not_run(blank: Proof, cause: str | MachineLacks) -> Report:
    reason = cause if isinstance(cause, str) else f"{cause.message} {cause.fix}"
    return Report(verification=(replace(blank, reason=reason),))


def _prove_one(blank: Proof, subject: Subject, runner: Runner, case: Case, demands: Demands) -> Report:
    provider = find_provider(blank.provider)
    if case.expected is None:
        return not_run(blank, case.reference)
    if subject.installation.library and provider.name != "cpu":
        return not_run(blank, "an SDK is proven on the cpu provider only")
    log.info("Running %s with %s on %s", blank.model, provider.name, runner.machine)
    outcome = run_model(
        runner,
        subject.job,
        subject.installation,
        case.model,
        case.inputs,
        demands.session,
        session_providers(provider, demands.provider_options),
        provider.device(demands.provider_options.get(provider.name, {})),
    )
    problem = absent_provider(outcome, provider, subject.name)
    if outcome.not_run and not problem:
        if provider.name == "cuda" and isinstance(runner, QemuRunner) and runner.gpu_libraries:
            return _load_without_gpu(blank, subject, runner, case, demands)
        return not_run(blank, outcome.not_run)
    proof = replace(blank, mode=runner.mode, machine=runner.machine, reference=case.reference, nodes=outcome.nodes)
    if not (problem or outcome.succeeded):
        problem = explain_failure(outcome, subject.name, runner.machine)
    problem = problem or fallback(outcome, provider, subject.name, demands.verify.min_share)
    if not problem:
        result = compare(outcome.outputs, case.expected, demands.verify.rtol, demands.verify.atol)
        proof = replace(proof, max_difference=result.largest_difference)
        if result.mismatch:
            problem = Finding(
                "output-mismatch",
                "error",
                subject.name,
                f"{blank.model} on {provider.name} disagrees with {case.reference}: {result.mismatch}.",
                "Quantized and 16-bit models differ between CPUs and providers; if that is the cause, "
                "raise `rtol` and `atol`. Otherwise the build is wrong.",
            )
    proof = replace(proof, passed=problem is None, reason=problem.message if problem else None)
    return Report((problem,) if problem else (), (proof,))


def _load_without_gpu(blank: Proof, subject: Subject, runner: Runner, case: Case, demands: Demands) -> Report:
    """ORT resolves every symbol of the provider as it loads it. So an answer from CUDA's runtime shows that it did."""
    log.info("Loading the cuda provider as far as the driver")
    providers = session_providers(find_provider("cuda"), demands.provider_options)
    outcome = run_model(runner, subject.job, subject.installation, case.model, case.inputs, demands.session, providers)
    if _NO_DRIVER.search(f"{outcome.error} {outcome.log}"):
        return not_run(
            blank,
            "there is no GPU under qemu. The provider loads as far as the driver, "
            "with every other symbol resolved against NVIDIA's Arm libraries",
        )
    cause = telling_lines(outcome.log) or outcome.error or f"Python exited with {outcome.code}."
    problem = Finding(
        "provider-load",
        "error",
        subject.name,
        f"The cuda provider does not load with the target's CUDA and cuDNN:\n{cause}",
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
    if provider.name == "cpu" or (ran and ran / len(outcome.nodes) >= min_share):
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
