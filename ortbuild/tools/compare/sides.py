"""One of the two builds, installed and ready to run models."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree
from ortbuild.errors import BuildFailed
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.models.info import ModelInfo
from ortbuild.models.probe.arrays import Arrays, load, save
from ortbuild.models.reference import cpu_settings
from ortbuild.models.session import Outcome, extend_job, run_model, run_probe
from ortbuild.pipeline.existing import opened
from ortbuild.pipeline.existing.verify import requirements_of
from ortbuild.providers import Provider
from ortbuild.recipe import SessionSettings, VerifySettings
from ortbuild.runners.base import RESULTS_FOLDER
from ortbuild.stages.verify.installed import InstalledArtifact, install, plugins_beside, python_of
from ortbuild.stages.verify.settings import VerifyOptions
from ortbuild.stages.verify.testbed import NoTestbed, Testbed, fetch_testbed
from ortbuild.tools.compare.builds import LocatedBuild


@dataclass
class Side:
    build: LocatedBuild
    contents: Contents
    testbed: Testbed | NoTestbed
    installed: InstalledArtifact
    session: SessionSettings
    plugins: list[Provider]
    available_providers: list[str] = field(default_factory=list)
    """What ONNX Runtime itself has named, once it has run."""

    def run(self, model: ModelInfo, inputs: Path) -> tuple[Outcome, Arrays]:
        """Run a model once on the CPU. The arrays are empty if that failed."""
        assert isinstance(self.testbed, Testbed)
        job = self.installed.job
        installation = self.installed.installation
        outcome = run_model(self.testbed.runner, job, installation, model=model, inputs=inputs, settings=self.session)
        self.available_providers = outcome.available_providers or self.available_providers
        return outcome, load(str(outcome.outputs)) if outcome.succeeded else {}

    def rerun_last_model(self, feeds: Sequence[Arrays]) -> list[Arrays | str]:
        """Return the outputs for each set of inputs, or why there are none."""
        assert isinstance(self.testbed, Testbed)
        job = self.installed.job
        names = [f"inputs-{number}.npz" for number in range(len(feeds))]
        for name, feed in zip(names, feeds, strict=True):
            save(str(job / name), feed)

        extend_job(job, {"input_files": names})
        probe = run_probe(self.testbed.runner, job, "many_inputs", self.installed.installation)
        results: list[Arrays | str] = []
        for name in names:
            file = job / RESULTS_FOLDER / name
            results.append(load(str(file)) if file.exists() else probe.recorded.get(name, probe.failure_cause))
        return results

    def time_last_model(self, runs: int) -> dict[str, Any]:
        """Run the last model again in a new process, and return what probe/bench.py records."""
        assert isinstance(self.testbed, Testbed)
        extend_job(self.installed.job, {"warmup": 2, "runs": runs})
        probe = run_probe(self.testbed.runner, self.installed.job, "bench", self.installed.installation)
        if not probe.recorded:
            raise BuildFailed(f"Timing {self.contents.name} failed: {probe.failure_cause}", "Try --runs 0.")
        return probe.recorded


@contextmanager
def open_side(fetcher: Fetcher, build: LocatedBuild, verify: VerifySettings) -> Iterator[Side]:
    store = fetcher.store
    recorded_session = build.output.built_from.get("session_options", {}) if build.output else {}
    session = cpu_settings(SessionSettings.model_validate(recorded_session))
    options = VerifyOptions(["cpu"], {}, session, verify)

    with opened(store, build.artifact, build.target) as contents, store.scratch() as scratch:
        python = python_of(contents) or build.target.python
        has_python = contents.interpreter is not None
        testbed = fetch_testbed(
            fetcher, build.target, python, requirements_of(contents), options, own_python=has_python
        )

        wheels = testbed.packages if isinstance(testbed, Testbed) else ()
        installed = install(contents, python, [WheelTree(wheel.unpacked(store)) for wheel in wheels], scratch / "job")
        yield Side(build, contents, testbed, installed, session, plugins_beside(store, contents, testbed))
