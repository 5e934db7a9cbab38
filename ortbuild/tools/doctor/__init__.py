"""Why ONNX Runtime is broken, or on the CPU, in some Python environment."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.models.sample import sample_model
from ortbuild.models.session import run_model
from ortbuild.providers import Provider, all_providers, find_provider
from ortbuild.providers.dependency_graph import needed_majors
from ortbuild.recipe import SessionSettings
from ortbuild.results import Finding, Proof, Report, Severity
from ortbuild.runners.host import HostRunner
from ortbuild.stages.verify.causes import explain_failure
from ortbuild.stages.verify.proof import absent_provider, fallback, session_providers
from ortbuild.store import Store
from ortbuild.targets import host
from ortbuild.tools.doctor.environment import AS_INSTALLED, Environment, runner_for, survey
from ortbuild.tools.doctor.hardware import board, nvidia_findings
from ortbuild.tools.doctor.installation import installation_findings
from ortbuild.tools.doctor.libraries import installed_gpu_libraries, library_findings, majors_found
from ortbuild.tools.doctor.tools import Tool, find_tools

_VARIABLES = ("CUDA_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "PYTHONPATH")


@dataclass(frozen=True)
class Diagnosis(Report):
    environment: dict[str, Any] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()


def diagnose(python: str | Path | None, asked: Sequence[Provider]) -> Diagnosis:
    """Without `asked` providers, all that the environment has are tried."""
    runner, store = runner_for(python), Store()
    with store.scratch() as job:
        env = survey(runner, job)
        folder = next((path for path in env.packages if path.is_dir()), None)
        package = Contents(folder, folder.name, host()) if folder else None
        libraries = _provider_libraries(package)
        installed = installed_gpu_libraries(env)
        distribution = next((each.distribution for each in asked if each.name != "cpu" and each.distribution), None)
        report = Report(tuple(installation_findings(env, package, distribution or "onnxruntime")))
        for provider in (asked or list(map(find_provider, libraries))) if env.packages else ():
            static = list(_static_findings(provider, libraries.get(provider.name), env, installed))
            found = Report(tuple(static)) + _try_session(store, runner, job, env, provider)
            report += _weighed(found, "error" if asked else _weight(provider, env))
    facts = {
        "python": env.python,
        "executable": env.executable,
        "flavours": [f"{flavour['name']} {flavour['version']}" for flavour in env.flavours],
        "numpy": env.versions.get("numpy"),
        "board": board(),
        "driver_cuda": env.nvidia["cuda"],
        "gpus": env.nvidia["gpus"],
        "found": majors_found(installed),
        "needed": {part: major for binary in libraries.values() for part, major in needed_majors(binary).items()},
        "variables": {name: os.environ[name] for name in _VARIABLES if name in os.environ},
    }
    return Diagnosis(report.findings, report.verification, facts, find_tools())


def _provider_libraries(package: Contents | None) -> dict[str, Binary]:
    binaries = list(package.binaries.values()) if package else []
    found = {p.name: b for p in all_providers() for b in binaries if p.library and f"{p.library}." in b.path.name}
    return ({"cpu": package.runtime} if package and package.runtime else {}) | found


def _static_findings(
    provider: Provider, library: Binary | None, env: Environment, installed: list[Path]
) -> Iterator[Finding]:
    if library and library.format != "macho":
        yield from library_findings(library, env, installed)
        if provider.device({}) == "NVIDIA GPU":
            yield from nvidia_findings(library, env)


def _try_session(store: Store, runner: HostRunner, job: Path, env: Environment, provider: Provider) -> Report:
    from ortbuild.models.feeds import seeded_feeds
    from ortbuild.models.probe.arrays import save

    model, inputs = sample_model(store), job / "sample.npz"
    inputs.unlink(missing_ok=True)
    save(str(inputs), next(seeded_feeds(model)))
    outcome = run_model(runner, job, AS_INSTALLED, model, inputs, SessionSettings(), session_providers(provider, {}))
    if (problem := absent_provider(outcome, provider, env.executable)) and provider.distribution:
        removal = env.pip("uninstall", "-y", *(flavour["name"] for flavour in env.flavours))
        problem = replace(problem, fix=f"{removal} && {env.pip('install', provider.distribution)}")
    if not (problem or outcome.succeeded):
        problem = explain_failure(outcome, env.executable, runner.machine)
    if not problem and (problem := fallback(outcome, provider, env.executable)):
        problem = replace(problem, fix="Cure the other findings for this provider first.")
    python, reason = env.python.rpartition(".")[0], problem.message if problem else None
    proof = Proof(env.executable, python, model.path.name, provider.name, "native", not problem, reason, runner.machine)
    return Report((problem,) if problem else (), (replace(proof, nodes=outcome.nodes),))


def _weight(provider: Provider, env: Environment) -> Severity:
    """How much it matters that a provider fails which is installed but was not asked for."""
    if provider.builds_on:
        return "note"
    return "warning" if provider.device({}) and not env.nvidia["cuda"] else "error"


def _weighed(report: Report, weight: Severity) -> Report:
    findings = (replace(f, severity=weight) if f.severity == "error" else f for f in report.findings)
    return Report(tuple(findings), report.verification)
