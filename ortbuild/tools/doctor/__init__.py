"""Finding out why ONNX Runtime is broken, or runs on the CPU, in some Python environment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.models.probe.devices import NVIDIA_GPU
from ortbuild.providers import Provider, all_providers, find_provider
from ortbuild.providers.dependency_graph import DependencyGraph, needed_majors
from ortbuild.results import Finding, Report, Severity, errors_in
from ortbuild.store import Store
from ortbuild.tools.doctor.environment import Environment, runner_for, survey
from ortbuild.tools.doctor.expected_build import build_stamp, wrong_build_findings
from ortbuild.tools.doctor.hardware import board, nvidia_findings
from ortbuild.tools.doctor.installation import CPU_DISTRIBUTION, installation_findings
from ortbuild.tools.doctor.libraries import library_findings
from ortbuild.tools.doctor.package_files import file_findings
from ortbuild.tools.doctor.sample_run import run_sample
from ortbuild.tools.doctor.search import installed_gpu_libraries, installed_majors
from ortbuild.tools.doctor.symbol_versions import outdated_libraries
from ortbuild.tools.doctor.tools import Tool, find_tools

_REPORTED_VARIABLES = ("CUDA_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "PYTHONPATH")


@dataclass(frozen=True)
class Diagnosis(Report):
    environment: dict[str, Any] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()


def diagnose(python: str | Path | None, provider_names: Sequence[str], expected: str | None = None) -> Diagnosis:
    """Examine an interpreter, and try the named providers in it, or else all that it has."""
    runner = runner_for(python)
    store = Store()
    with store.scratch() as job:
        env = survey(runner, job)
        asked = [find_provider(name, plugins=env.plugins) for name in provider_names]
        package = env.package("onnxruntime")
        libraries = _provider_libraries(package)
        gpu_libraries = installed_gpu_libraries(env)

        findings = list(installation_findings(env, package, _distribution_for(asked)))
        if expected is not None:
            findings += wrong_build_findings(env, expected)
        causes = _reasons_not_to_load(env, package, asked)
        runs = Report()
        for provider in _providers_to_try(env, asked, libraries):
            library = None if provider.plugin_module else libraries.get(provider.name)
            provider_report = _inspect_library(provider, library, env, gpu_libraries)
            provider_report += run_sample(store, runner, job, env, provider, known_causes=causes)
            if not asked:
                provider_report = _with_errors_as(provider_report, _severity_if_not_asked(provider, env))
                provider_report = _with_skips_as_notes(provider_report)
            runs += provider_report

    # A run shows what a look at the files cannot, so it has the last word.
    all_ran = all(proof.passed for proof in runs.verification if proof.was_run)
    report = Report(tuple(findings)) + _with_errors_as(Report(causes), "warning" if all_ran else "error") + runs
    return Diagnosis(
        findings=_without_repeats(report.findings),
        verification=report.verification,
        environment=_summarize(env, libraries, gpu_libraries),
        tools=find_tools(),
    )


def _reasons_not_to_load(env: Environment, runtime: Contents | None, asked: Sequence[Provider]) -> tuple[Finding, ...]:
    """Return what the files of ONNX Runtime and of NumPy, which it imports, show against them."""
    if runtime is None:
        return ()
    numpy = env.package("numpy")
    packages = [runtime, numpy] if numpy else [runtime]
    providers = [provider.name for provider in asked if not provider.plugin_module]

    findings: list[Finding] = []
    binaries: list[Binary] = []
    for package in packages:
        findings += file_findings(env, package, providers)
        used = DependencyGraph(package, providers).used
        binaries += [binary for binary in package.binaries.values() if binary.path in used]
    findings += outdated_libraries(binaries, env)
    return tuple(findings)


def _provider_libraries(package: Contents | None) -> dict[str, Binary]:
    """Return the library of each provider that the package has. The CPU's is the runtime itself."""
    if package is None:
        return {}

    libraries = {}
    if package.runtime:
        libraries["cpu"] = package.runtime
    for provider in all_providers():
        for binary in package.binaries.values():
            if provider.is_library(binary.path.name):
                libraries[provider.name] = binary
    return libraries


def _distribution_for(providers: Sequence[Provider]) -> str:
    """Return the name of the ONNX Runtime package that these providers call for."""
    for provider in providers:
        if not provider.is_cpu and provider.distribution and not provider.plugin_module:
            return provider.distribution
    return CPU_DISTRIBUTION


def _providers_to_try(
    env: Environment, asked: Sequence[Provider], libraries: Mapping[str, Binary]
) -> Sequence[Provider]:
    if not env.import_candidates:
        return []
    if asked:
        return asked
    return [*(find_provider(name) for name in libraries), *env.plugins]


def _inspect_library(provider: Provider, library: Binary | None, env: Environment, gpu_libraries: list[Path]) -> Report:
    """Return what can be said about a provider without running it."""
    if library is None or library.format == "macho" or not library.suits(env.machine):
        return Report()
    findings = list(library_findings(library, env, gpu_libraries))
    if provider.device({}) == NVIDIA_GPU:
        findings.extend(nvidia_findings(library, env))
    return Report(findings=tuple(findings))


def _severity_if_not_asked(provider: Provider, env: Environment) -> Severity:
    """Return how much it matters that a provider fails which is installed, but which nobody asked for."""
    if provider.builds_on:
        return "note"
    needs_device = provider.device({}) is not None
    if needs_device and not env.nvidia.cuda:
        return "warning"
    return "error"


def _with_errors_as(report: Report, severity: Severity) -> Report:
    findings = [replace(each, severity=severity) if each.severity == "error" else each for each in report.findings]
    return replace(report, findings=tuple(findings))


def _with_skips_as_notes(report: Report) -> Report:
    """A plugin without a device is no fault of the environment, unless the user asked for it."""
    skipped = [proof for proof in report.verification if not proof.was_run]
    fix = "Install the driver of a device that it supports."
    notes = [Finding("plugin-no-device", "note", proof.artifact, f"Not run: {proof.reason}.", fix) for proof in skipped]
    return Report((*report.findings, *notes), tuple(proof for proof in report.verification if proof not in skipped))


def _without_repeats(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Leave out a warning if an error says the same of the same file."""
    errors = {(error.code, error.path) for error in errors_in(findings)}
    return tuple(
        finding for finding in findings if finding.severity == "error" or (finding.code, finding.path) not in errors
    )


def _summarize(env: Environment, libraries: Mapping[str, Binary], gpu_libraries: list[Path]) -> dict[str, Any]:
    """Return the `environment` part of the diagnosis. Its keys are those of the JSON output."""
    needed: dict[str, int] = {}
    for library in libraries.values():
        needed.update(needed_majors(library))

    return {
        "python": env.python,
        "executable": env.executable,
        "flavours": [str(runtime) for runtime in env.runtimes],
        "build": build_stamp(env),
        "plugins": [
            f"{plugin.distribution} {env.versions.get(str(plugin.distribution), '')}".strip() for plugin in env.plugins
        ],
        "numpy": env.versions.get("numpy"),
        "board": board(),
        "driver_cuda": env.nvidia.cuda,
        "gpus": env.nvidia.gpus,
        "found": installed_majors(gpu_libraries),
        "needed": needed,
        "variables": {name: os.environ[name] for name in _REPORTED_VARIABLES if name in os.environ},
    }
