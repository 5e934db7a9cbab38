"""What a proof needs around it: a runner, the packages beside the artifact, and the cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.assemble import corrected_requirements
from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree
from ortbuild.checks.subject import Subject, lay_out
from ortbuild.checks.verify import Demands, prove
from ortbuild.errors import BadInput, MachineLacks
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.nvidia import fetch_arm_libraries
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.models.info import ModelInfo
from ortbuild.models.reference import Case, CustomOps, Reference, prepare_case
from ortbuild.models.sample import sample_model
from ortbuild.progress import log
from ortbuild.providers import find_provider, with_foundations
from ortbuild.recipe import SessionSettings
from ortbuild.results import Report
from ortbuild.runners import Runner, choose_runner, missing_emulator
from ortbuild.runners.qemu import QemuRunner
from ortbuild.runners.roots import uses_system_numpy
from ortbuild.store import Store
from ortbuild.targets import Target


@dataclass(frozen=True)
class Testbed:
    """A place to run one Python's artifacts."""

    python: str
    runner: Runner | MachineLacks
    packages: Sequence[StoredWheel]

    @contextmanager
    def installed(self, store: Store, contents: Contents) -> Iterator[Subject]:
        with store.scratch() as scratch:
            packages = [WheelTree(wheel.unpacked(store)) for wheel in self.packages]
            yield lay_out(contents, self.python, packages, scratch / "job")

    def prove(self, store: Store, contents: Contents, cases: Sequence[Case], demands: Demands) -> Report:
        with self.installed(store, contents) as subject:
            return prove(subject, self.runner, cases, demands)


def runtime_requirements(lines: Iterable[str], version: str) -> list[str]:
    """What pip would install with the wheel: everything but its extras."""
    return [str(each) for each in corrected_requirements(lines, version) if "extra" not in str(each.marker)]


def fetch_testbed(
    fetcher: Fetcher,
    target: Target,
    python: str,
    requirements: Sequence[str],
    device: str | None,
    *,
    providers: Sequence[str] = (),
    own_python: bool = False,
    clean: bool = False,
) -> Testbed:
    if not device and (lack := missing_emulator(target)):
        return Testbed(python, lack, ())
    wanted = [] if uses_system_numpy(target) else requirements
    packages = fetch_wheels(fetcher, "proof packages", wanted, target, python) if wanted else []
    try:
        runner = choose_runner(fetcher, target, None if own_python else python, device=device, clean=clean)
    except MachineLacks as error:
        return Testbed(python, error, ())
    uses_cuda = find_provider("cuda") in with_foundations(providers)
    if isinstance(runner, QemuRunner) and target.is_jetson and uses_cuda:
        runner = replace(runner, gpu_libraries=_gpu_libraries(fetcher, target))
    return Testbed(python, runner, packages)


def _gpu_libraries(fetcher: Fetcher, target: Target) -> Path | None:
    """None if none are published in the target's versions, or if the lock or an offline store lacks them."""
    if not (target.cuda and target.cudnn):
        return None
    try:
        return fetch_arm_libraries(fetcher, target) / "lib"
    except (BadInput, MachineLacks) as error:
        log.warning("The CUDA provider will not be loaded in the proof. %s", error.message.splitlines()[0])
        return None


def prepare_cases(
    store: Store,
    models: Sequence[ModelInfo],
    inputs: Mapping[Path, Path],
    reference: Reference,
    settings: SessionSettings,
    ops: CustomOps,
) -> list[Case]:
    return [
        prepare_case(store, model, inputs.get(model.path), reference, settings, ops)
        for model in models or [sample_model(store)]
    ]
