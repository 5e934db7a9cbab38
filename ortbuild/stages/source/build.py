"""The steps of one compile, in a workspace that is staged and locked."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.files import file_hash, read_json
from ortbuild.progress import duration_text, log
from ortbuild.stages.source.drivers import Driver, Workspace
from ortbuild.stages.source.registrations import read_registrations
from ortbuild.stages.source.sharing import cache_hits
from ortbuild.stages.source.speedups import FastBuild
from ortbuild.stages.source.speedups.slots import read_slot_table
from ortbuild.stages.source.watcher import Failure, Watcher
from ortbuild.store import fingerprint


@dataclass(frozen=True)
class Build:
    driver: Driver
    env: process.Environment
    tree_state: str
    hints: Path

    @property
    def space(self) -> Workspace:
        return self.driver.space

    def configure(self) -> None:
        """With the speed-ups, only as much of it as a change calls for."""
        source, stamp = self.driver.source, self.space.root / "configured.json"
        commands = [step.command for step in self.driver.steps() if step.phase == "configure"]
        settings = fingerprint(commands, dict(self.env), self.tree_state)
        operators = file_hash(self.space.operators) if source.is_reduced else None
        done = read_json(stamp, []) if source.accelerate else []
        stamp.unlink(missing_ok=True)
        with self._timed("configure"):
            if done[:1] != [settings] or (done[1] != operators and source.args):
                self._run_phase("configure")
            elif done[1] != operators:
                self._run("configure", self.driver.reduction().command)
        stamp.write_text(json.dumps([settings, operators]))

    def compile(self) -> None:
        self.space.cache_statistics.unlink(missing_ok=True)
        with self._timed("compile"):
            fast_build = self.fast_build()
            if fast_build:
                fast_build.prepare(self.space.ninja, self.env)
                fast_build.compile()
            self._run_phase("compile")
            self._run_phase("package")
        hits, compiles = cache_hits(self.space.cache_statistics, self.space.build)
        if compiles:
            log.info("The compiler cache had %d of %d units", hits, compiles)

    def fast_build(self) -> FastBuild | None:
        source = self.driver.source
        if not source.accelerate:
            return None
        if not (slot_table := read_slot_table(self.space.build)):
            log.info("The speed-ups do not apply to this tree or compiler; compiling the plain way.")
            return None
        kept = {kernel.name for kernel in read_registrations(self.space).kept} if source.is_reduced else None
        # Only there is it known how the linker reports what is missing.
        return FastBuild(slot_table, self._ninja, kept, self.driver.settings.target.os == "linux", self.hints)

    def _ninja(self, arguments: Sequence[str | Path]) -> Failure | None:
        return self._attempt("compile", self.driver.ninja(arguments))

    def _run_phase(self, phase: str) -> None:
        for step in self.driver.steps():
            if step.phase == phase:
                self._run(phase, step.command)

    def _run(self, phase: str, command: process.Command) -> None:
        if failure := self._attempt(phase, command):
            raise failure.error

    def _attempt(self, phase: str, command: process.Command) -> Failure | None:
        watcher, space = Watcher(phase), self.space
        code = process.stream(command, cwd=space.build, env=self.env, log_file=space.log, on_line=watcher)
        return watcher.failure(phase, code, self.driver.jobs, space.log) if code else None

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        log.info("%s: %s (jobs: %d, log: %s)", self.driver.settings.name, phase, self.driver.jobs, self.space.log)
        started, cpu = time.monotonic(), _children_cpu()
        yield
        log.info("%s took %s (%.0f CPU s)", phase, duration_text(time.monotonic() - started), _children_cpu() - cpu)


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system
