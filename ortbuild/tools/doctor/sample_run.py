"""Running the sample model on a provider, in the environment under examination."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortbuild.checks.proof.model_runs import session_providers
from ortbuild.checks.proof.verdict import PROVIDER_FALLBACK, PROVIDER_MISSING, find_problem
from ortbuild.models.info import ModelInfo
from ortbuild.models.sample import sample_model
from ortbuild.models.session import run_model
from ortbuild.providers import Provider
from ortbuild.providers.plugins import FIRST_WITH_PLUGINS
from ortbuild.recipe import SessionSettings
from ortbuild.results import Finding, Proof, Report, finished_report, not_run
from ortbuild.runners.host import HostRunner
from ortbuild.store import Store
from ortbuild.targets import series
from ortbuild.tools.doctor.environment import AS_INSTALLED, Environment
from ortbuild.tools.doctor.logged import log_findings


def run_sample(
    store: Store, runner: HostRunner, job: Path, env: Environment, provider: Provider, known_causes: Sequence[Finding]
) -> Report:
    """Report whether the provider runs the sample model. The outputs are not compared with a reference."""
    model = sample_model(store)
    outcome = run_model(
        runner,
        job,
        AS_INSTALLED,
        model=model,
        inputs=_write_inputs(model, job),
        settings=SessionSettings(),
        providers=session_providers(provider, {}),
        plugin=provider.plugin_module,
    )

    problem = find_problem(outcome, provider, path=env.executable, machine=runner.machine)
    if problem:
        problem = replace(problem, fix=_fix_in_environment(problem, provider, env, known_causes))

    proof = Proof(
        artifact=env.executable,
        python=env.machine.python,
        model=model.path.name,
        provider=provider.name,
        mode="native",
        passed=None,
        machine=runner.machine,
        nodes=outcome.nodes,
    )
    if outcome.not_run:
        return not_run(replace(proof, mode="not-run", machine=None), outcome.not_run)
    logged = () if problem else tuple(log_findings(outcome.log, env.executable))
    return finished_report(proof, problem) + Report(logged)


def _write_inputs(model: ModelInfo, job: Path) -> Path:
    # These import NumPy, which is slow.
    from ortbuild.models.feeds import seeded_feeds
    from ortbuild.models.probe.arrays import save

    file = job / "sample.npz"
    file.unlink(missing_ok=True)
    save(str(file), next(seeded_feeds(model)))
    return file


def _fix_in_environment(problem: Finding, provider: Provider, env: Environment, known_causes: Sequence[Finding]) -> str:
    """Return the advice for an installed ONNX Runtime, where it differs from that for an artifact."""
    takes_plugins = any(series(runtime.version) >= series(FIRST_WITH_PLUGINS) for runtime in env.runtimes)
    if problem.code == PROVIDER_MISSING and provider.plugin_distribution and takes_plugins:
        command = env.pip_command("install", provider.plugin_distribution)
        return f"Add it as a plugin: {command}. Or replace ONNX Runtime by {provider.distribution}, which is older."
    if problem.code == PROVIDER_MISSING and provider.distribution:
        return env.reinstall_command(provider.distribution)
    if problem.code == PROVIDER_FALLBACK:
        return "Fix the other findings for this provider first."
    if known_causes:
        return f"Fix the {known_causes[0].code} finding first."
    return problem.fix
