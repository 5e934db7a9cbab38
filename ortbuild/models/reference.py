"""The expected outputs: what an official ONNX Runtime, in an environment of its own, gives on this machine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from ortbuild.errors import BadInput, BuildFailed
from ortbuild.files import file_hash
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import DAY, TOOLS_STAY_FRESH, Fetcher, Pin
from ortbuild.inputs.python import environment, host_python
from ortbuild.inputs.resolver import NoWheel, resolve_wheels
from ortbuild.inputs.wheels import StoredWheel, pinned_wheels
from ortbuild.models.info import ModelInfo
from ortbuild.models.session import Installation, Outcome, run_model
from ortbuild.process import last_lines
from ortbuild.recipe import SessionSettings
from ortbuild.runners.host import HostRunner
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target, host
from ortbuild.targets.compatibility import supports_numpy2


@dataclass(frozen=True)
class Reference:
    python: Path
    wheels: list[StoredWheel]

    @property
    def runtime(self) -> StoredWheel:
        return next(wheel for wheel in self.wheels if not wheel.name.startswith("numpy"))

    @property
    def name(self) -> str:
        return "{} {}".format(*parse_wheel_filename(self.runtime.name)[:2])


@dataclass(frozen=True)
class ProofCase:
    """A model, its inputs, and what it must give."""

    model: ModelInfo
    inputs: Path
    expected: Path | None
    reference: str
    """Where `expected` comes from, or why there is none."""


@dataclass(frozen=True)
class CustomOps:
    libraries: Sequence[Path] = ()
    search: Sequence[Path] = ()
    """Folders with libraries that they need."""
    run_here: bool = True

    @classmethod
    def of(cls, libraries: Sequence[Path], target: Target, search: Sequence[Path] = ()) -> "CustomOps":
        return cls(libraries, search, target.system == host().system) if libraries else cls()


def fetch_reference(fetcher: Fetcher, version: str | None, requirement: str | None = None) -> Reference:
    """The official CPU wheel of the same version, whose optimizer agrees best, or else the newest."""
    # Older wheels may ask for an executable stack, which this machine may refuse.
    same = [f"onnxruntime=={version}"] if version and supports_numpy2(version) else []
    *preferred, last = [requirement] if requirement else [*same, "onnxruntime"]

    def resolve_one(wanted: str) -> list[Pin]:
        runtime = resolve_wheels(fetcher, [wanted], host(), host().python, dependencies=False)
        numpy = "numpy" if supports_numpy2(runtime[0].version or "") else "numpy<2"
        return runtime + resolve_wheels(fetcher, [numpy], host(), host().python)

    def resolve() -> list[Pin]:
        for wanted in preferred:
            with suppress(NoWheel):
                return resolve_one(wanted)
        return resolve_one(last)

    label = lock_keys.reference(requirement or version)
    wheels = pinned_wheels(fetcher, label, None, resolve, host(), host().python, TOOLS_STAY_FRESH if version else DAY)
    return Reference(host_python(fetcher, host().python), wheels)


def reference_runner(store: Store, reference: Reference, ops: CustomOps) -> HostRunner:
    search = os.pathsep.join(filter(None, [*map(str, ops.search), os.environ.get("LD_LIBRARY_PATH")]))
    return HostRunner(environment(store, reference.python, reference.wheels), {"LD_LIBRARY_PATH": search or None})


def cpu_settings(settings: SessionSettings) -> SessionSettings:
    """The reference is all CPU, whatever the artifact is forbidden."""
    config = {key: value for key, value in settings.config.items() if "disable_cpu_ep_fallback" not in key}
    return settings.model_copy(update={"config": config})


def prepare_case(
    store: Store, model: ModelInfo, given: Path | None, reference: Reference, settings: SessionSettings, ops: CustomOps
) -> ProofCase:
    """Made once for each model, inputs and reference."""
    files = [*model.files.values(), *ops.libraries, *filter(None, [given])]
    runtime = [wheel.sha256 for wheel in reference.wheels]
    key = fingerprint([file_hash(file) for file in files], runtime, settings.model_dump(), ops.run_here)

    def fill(folder: Path) -> None:
        (folder / "origin").write_text(_make_case(store, folder, model, given, reference, settings, ops), "utf-8")

    folder = store.tree(f"case-{key}", fill)
    expected = folder / "expected.npz"
    origin = (folder / "origin").read_text("utf-8")
    return ProofCase(model, folder / "inputs.npz", expected if expected.exists() else None, origin)


def _make_case(
    store: Store,
    folder: Path,
    model: ModelInfo,
    given: Path | None,
    reference: Reference,
    settings: SessionSettings,
    ops: CustomOps,
) -> str:
    import numpy as np  # slow to import, and a warm build does without it

    from ortbuild.models.feeds import GIVE_INPUTS, seeded_feeds, users_feed
    from ortbuild.models.probe.arrays import load, save

    feed, expected = users_feed(model, given) if given else (None, None)
    if expected is not None:
        save(str(folder / "inputs.npz"), feed or {})
        save(str(folder / "expected.npz"), expected)
        return "the outputs in the .npz"
    if not ops.run_here:
        return "the reference cannot load the target's custom operators; add the expected outputs to the .npz"
    runner = reference_runner(store, reference, ops)
    where = Installation(custom_ops=tuple(map(str, ops.libraries)), python_flags=("-I",))
    problems = []
    with store.scratch() as job:
        for candidate in seeded_feeds(model) if feed is None else [feed]:
            save(str(folder / "inputs.npz"), candidate)
            outcome = run_model(runner, job, where, model, folder / "inputs.npz", cpu_settings(settings))
            if not outcome.succeeded:
                problems.append(_input_problem(outcome, model, reference))
            elif all(a.dtype.kind == "f" and np.isnan(a).all() for a in load(str(outcome.outputs)).values()):
                problems.append("every output is NaN or empty, which proves nothing")
            else:
                outcome.outputs.replace(folder / "expected.npz")
                return reference.name
    inputs = f"the inputs in {given}" if given else "made-up inputs"
    raise BadInput(f"{model.path.name} does not run on {inputs}: {problems[0]}", GIVE_INPUTS)


def _input_problem(outcome: Outcome, model: ModelInfo, reference: Reference) -> str:
    """The cause, if other inputs could cure it; otherwise an error."""
    cause = outcome.error or f"exit code {outcome.code}\n{last_lines(outcome.log, 5)}"
    if outcome.stage == "creating the session":
        raise BadInput(
            f"Even the official {reference.name} cannot load {model.path.name}: {cause}",
            "Correct the model, name its operator library in `custom_ops`, or use a newer ONNX Runtime.",
        )
    if outcome.stage != "running the model":
        raise BuildFailed(
            f"The reference, {reference.name}, fails on this machine: {cause}",
            "Choose another with `verify.reference`.",
        )
    return cause
