"""Latency and memory growth of a model on each provider of some Python environment."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ortbuild.checks.proof.model_runs import session_providers
from ortbuild.checks.proof.verdict import PROVIDER_FALLBACK, find_problem, node_share, skip_reason
from ortbuild.errors import BuildFailed
from ortbuild.models.feeds import read_user_feed, seeded_feeds
from ortbuild.models.info import ModelInfo, read_complete_model
from ortbuild.models.probe.arrays import save
from ortbuild.models.session import Outcome, extend_job, run_model, run_probe
from ortbuild.progress import log
from ortbuild.providers import Provider, all_providers, find_provider
from ortbuild.providers.options import checked_options
from ortbuild.recipe import SessionSettings
from ortbuild.results import Finding, Report
from ortbuild.runners import Runner
from ortbuild.store import Store
from ortbuild.tools.doctor.environment import AS_INSTALLED, runner_for, survey

_MS_PER_SECOND = 1000


@dataclass(frozen=True)
class Timing:
    """The result for one provider. It has figures only if the provider ran."""

    provider: str
    status: Literal["ran", "fell-back", "failed", "not-run"]
    reason: str | None = None
    share: float | None = None
    """The fraction of the model's nodes that the provider ran."""
    warmup_ms: float | None = None
    """The time of the very first run."""
    mean_ms: float | None = None
    p50_ms: float | None = None
    p95_ms: float | None = None
    speedup: float | None = None
    """The CPU provider's mean time divided by this one's."""
    host_memory_growth: int | None = None
    gpu_memory_growth: int | None = None


@dataclass(frozen=True)
class Benchmark(Report):
    results: tuple[Timing, ...] = ()


@dataclass(frozen=True)
class BenchSettings:
    """How the model is run, and how often."""

    options: Mapping[str, dict[str, str]]
    """Each provider's options, by its name."""
    session: SessionSettings
    warmup: int
    runs: int


def run_benchmark(
    model: Path, python: str | None, providers: Sequence[str], inputs: Path | None, trial: BenchSettings
) -> Benchmark:
    """Time the model on the CPU and on `providers`.

    Without `providers`, time all that the environment has. One of those that fails or falls back is only a warning.
    """
    model_info = read_complete_model(model)
    runner = runner_for(python)

    with Store().scratch() as job:
        plugins = survey(runner, job).plugins
        requested = [find_provider(name, plugins=plugins) for name in providers]
        trial = replace(trial, options=checked_options(trial.options, "--provider-option", plugins))
        harness = _Harness(runner, job, model_info, trial)
        ort_names = harness.choose_inputs(inputs).available_providers or []
        built_in = [provider for provider in all_providers() if provider.ort_name in ort_names]
        candidates = requested or [*built_in, *plugins]
        by_name = {provider.name: provider for provider in (find_provider("cpu"), *candidates)}  # the baseline is first
        results = {name: harness.time(provider) for name, provider in by_name.items()}

    baseline, _problem = results["cpu"]
    timings = []
    findings = []
    for timing, problem in results.values():
        if baseline.mean_ms and timing.mean_ms:
            timing = replace(timing, speedup=baseline.mean_ms / timing.mean_ms)
        timings.append(timing)
        if problem is None:
            continue
        if not requested and timing.provider != "cpu":
            problem = replace(problem, severity="warning")
        findings.append(problem)
    return Benchmark(findings=tuple(findings), results=tuple(timings))


@dataclass(frozen=True)
class _Harness:
    """Runs one model in one environment."""

    runner: Runner
    job: Path
    model: ModelInfo
    trial: BenchSettings

    @property
    def _feed_file(self) -> Path:
        return self.job / "feed.npz"

    def choose_inputs(self, input_file: Path | None) -> Outcome:
        """Save the user's inputs, or the first generated ones that the model accepts. Return their run on the CPU."""
        candidates = [read_user_feed(self.model, input_file).inputs] if input_file else seeded_feeds(self.model)
        for feed in candidates:
            self._feed_file.unlink(missing_ok=True)
            save(str(self._feed_file), feed)
            outcome = self._run_profiled(find_provider("cpu"))
            if not outcome.failed_on_inputs:
                break
        return outcome

    def time(self, provider: Provider) -> tuple[Timing, Finding | None]:
        """Time the model on a provider. A profiled run comes first, since only that shows where the nodes run."""
        outcome = self._run_profiled(provider)
        reason = skip_reason(outcome, provider)
        if reason:
            return Timing(provider.name, "not-run", reason), None

        problem = find_problem(outcome, provider, path=self.model.path.name, machine=self.runner.machine)
        if problem is None:
            return self._measure(provider, node_share(outcome, provider)), None
        if problem.code == PROVIDER_FALLBACK:
            return Timing(provider.name, "fell-back", problem.message, share=0), problem
        return Timing(provider.name, "failed", problem.message), problem

    def _run_profiled(self, provider: Provider) -> Outcome:
        options = self.trial.options
        return run_model(
            self.runner,
            self.job,
            AS_INSTALLED,
            model=self.model,
            inputs=self._feed_file,
            settings=self.trial.session,
            providers=session_providers(provider, options),
            plugin=provider.plugin_module,
            device=provider.device(options.get(provider.name, {})),
        )

    def _measure(self, provider: Provider, share: float) -> Timing:
        """Repeat the profiled run that was just made, many times and without the profiler."""
        log.info("Timing %s", provider.name)
        extend_job(self.job, {"warmup": self.trial.warmup, "runs": self.trial.runs})
        probe = run_probe(self.runner, self.job, "bench", AS_INSTALLED)
        if not probe.recorded:
            raise BuildFailed(f"Timing {provider.name} failed: {probe.failure_cause}", "Try fewer --runs.")

        first_run_seconds = probe.recorded["warmup_seconds"][0]
        times_ms = [seconds * _MS_PER_SECOND for seconds in probe.recorded["run_seconds"]]
        before = probe.recorded["memory_before"]
        after = probe.recorded["memory_after"]
        return Timing(
            provider=provider.name,
            status="ran",
            share=share,
            warmup_ms=first_run_seconds * _MS_PER_SECOND,
            mean_ms=statistics.fmean(times_ms),
            p50_ms=statistics.median(times_ms),
            p95_ms=_percentile(times_ms, 95),
            host_memory_growth=_growth(before["host"], after["host"]),
            gpu_memory_growth=_growth(before["gpu"], after["gpu"]),
        )


def _percentile(values: Sequence[float], percent: int) -> float:
    """Return a percentile by the nearest-rank method, so that it is always one of the values."""
    rank = math.ceil(len(values) * percent / 100)
    return sorted(values)[rank - 1]


def _growth(before: int | None, after: int | None) -> int | None:
    if before is None or after is None:
        return None
    return after - before
