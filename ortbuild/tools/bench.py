"""Latency and memory growth of a model on each provider of some Python environment."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ortbuild.errors import BuildFailed
from ortbuild.models.feeds import seeded_feeds, users_feed
from ortbuild.models.info import ModelInfo, read_complete_model
from ortbuild.models.probe.arrays import save
from ortbuild.models.session import Outcome, run_model, run_probe
from ortbuild.process import last_lines
from ortbuild.progress import log
from ortbuild.providers import Provider, all_providers, find_provider
from ortbuild.recipe import SessionSettings
from ortbuild.results import Finding, Report
from ortbuild.runners import Runner
from ortbuild.stages.verify.causes import explain_failure
from ortbuild.stages.verify.proof import absent_provider, fallback, session_providers
from ortbuild.store import Store
from ortbuild.tools.doctor.environment import AS_INSTALLED, runner_for


@dataclass(frozen=True)
class Timing:
    """Only a provider that ran has figures."""

    provider: str
    status: Literal["ran", "fell-back", "failed", "not-run"]
    reason: str | None = None
    share: float | None = None
    """Of the nodes."""
    warmup_ms: float | None = None
    """The first run."""
    mean_ms: float | None = None
    p50_ms: float | None = None
    p95_ms: float | None = None
    speedup: float | None = None
    host_memory_growth: int | None = None
    gpu_memory_growth: int | None = None


@dataclass(frozen=True)
class Benchmark(Report):
    results: tuple[Timing, ...] = ()


@dataclass(frozen=True)
class Trial:
    options: Mapping[str, dict[str, str]]
    session: SessionSettings
    warmup: int
    runs: int


def bench(model: Path, python: str | None, providers: Sequence[str], inputs: Path | None, trial: Trial) -> Benchmark:
    """Without `providers`, all that the environment has; then one that falls back is no error."""
    info, asked = read_complete_model(model), [find_provider(name) for name in providers]
    with Store().scratch() as job:
        stand = _Stand(runner_for(python), job, info, trial)
        first = stand.choose_inputs(inputs)
        installed = [each for each in all_providers() if each.ort_name in (first.available or ())]
        chosen = {each.name: each for each in (find_provider("cpu"), *(asked or installed))}
        results = [stand.time(provider) for provider in chosen.values()]
    cpu = results[0][0].mean_ms
    timings = (replace(t, speedup=cpu / t.mean_ms) if cpu and t.mean_ms else t for t, _ in results)
    findings = (f if asked or t.provider == "cpu" else replace(f, severity="warning") for t, f in results if f)
    return Benchmark(tuple(findings), (), tuple(timings))


@dataclass(frozen=True)
class _Stand:
    runner: Runner
    job: Path
    model: ModelInfo
    trial: Trial

    def choose_inputs(self, given: Path | None) -> Outcome:
        for feed in [users_feed(self.model, given)[0]] if given else seeded_feeds(self.model):
            (self.job / "feed.npz").unlink(missing_ok=True)
            save(str(self.job / "feed.npz"), feed)
            if (outcome := self._run_once(find_provider("cpu"))).stage != "running the model":
                break
        return outcome

    def time(self, provider: Provider) -> tuple[Timing, Finding | None]:
        """A profiled run comes first, since only it shows where the nodes are."""
        outcome, name = self._run_once(provider), self.model.path.name
        problem = absent_provider(outcome, provider, name)
        if outcome.not_run and not problem:
            return Timing(provider.name, "not-run", outcome.not_run), None
        if problem := problem or (None if outcome.succeeded else explain_failure(outcome, name, self.runner.machine)):
            return Timing(provider.name, "failed", problem.message), problem
        if problem := fallback(outcome, provider, name):
            return Timing(provider.name, "fell-back", problem.message, 0), problem
        places = list(outcome.nodes.values())
        return replace(self._measure(provider), share=places.count(provider.ort_name) / max(len(places), 1)), None

    def _run_once(self, provider: Provider) -> Outcome:
        options, feed = self.trial.options, self.job / "feed.npz"
        providers, device = session_providers(provider, options), provider.device(options.get(provider.name, {}))
        return run_model(self.runner, self.job, AS_INSTALLED, self.model, feed, self.trial.session, providers, device)

    def _measure(self, provider: Provider) -> Timing:
        log.info("Timing %s", provider.name)
        description = json.loads((self.job / "job.json").read_bytes())
        (self.job / "job.json").write_text(
            json.dumps(description | {"warmup": self.trial.warmup, "runs": self.trial.runs})
        )
        finished, found = run_probe(self.runner, self.job, "bench", AS_INSTALLED)
        if not found:
            cause = last_lines(finished.stderr, 4) if finished else "it took too long"
            raise BuildFailed(f"Timing {provider.name} failed: {cause}", "Try fewer --runs.")
        times = sorted(seconds * 1000 for seconds in found["times"])
        host, gpu = (
            None if old is None else new - old for old, new in zip(found["before"], found["after"], strict=True)
        )
        return Timing(
            provider.name,
            "ran",
            warmup_ms=found["warmup"][0] * 1000,
            mean_ms=statistics.fmean(times),
            p50_ms=statistics.median(times),
            p95_ms=times[-(-len(times) * 95 // 100) - 1],
            host_memory_growth=host,
            gpu_memory_growth=gpu,
        )
