"""Where a proof runs: a runner and the packages beside the artifact, or the reason why there is no such place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.nvidia import fetch_arm_libraries
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.progress import log
from ortbuild.providers import with_foundations
from ortbuild.runners import Runner, choose_runner, missing_emulator
from ortbuild.runners.qemu import QemuRunner
from ortbuild.stages.verify.settings import VerifyOptions
from ortbuild.targets import Target


@dataclass(frozen=True)
class Testbed:
    """A place to run one Python's artifacts."""

    python: str
    runner: Runner
    packages: Sequence[StoredWheel] = ()


@dataclass(frozen=True)
class NoTestbed:
    """This machine cannot run the target's code."""

    python: str
    reason: str
    fix: str


def fetch_testbed(
    fetcher: Fetcher,
    target: Target,
    python: str,
    requirements: Sequence[str],
    options: VerifyOptions,
    *,
    own_python: bool = False,
    clean: bool = False,
) -> Testbed | NoTestbed:
    """`own_python`: the artifact brings its interpreter. `clean`: prefer a root with only the target's files."""
    device = options.verify.device
    missing = None if device else missing_emulator(target)
    if missing:
        return NoTestbed(python, missing.message, missing.fix)
    packages = []
    if requirements and target.architecture.has_published_packages:
        packages = fetch_wheels(fetcher, lock_keys.PROOF_PACKAGES, requirements, target, python)
    try:
        runner = choose_runner(fetcher, target, None if own_python else python, device=device, clean=clean)
    except MissingPrerequisiteError as error:
        return NoTestbed(python, error.message, error.fix)
    loads_without_gpu = any(provider.no_driver_error for provider in with_foundations(options.providers))
    if isinstance(runner, QemuRunner) and target.is_jetson and loads_without_gpu:
        runner = replace(runner, gpu_libraries=_gpu_libraries(fetcher, target))
    return Testbed(python, runner, packages)


def _gpu_libraries(fetcher: Fetcher, target: Target) -> Path | None:
    """None if none are published in the target's versions, or if the lock or an offline store lacks them."""
    if not (target.cuda and target.cudnn):
        return None
    try:
        return fetch_arm_libraries(fetcher, target) / "lib"
    except (BadInput, MissingPrerequisiteError) as error:
        log.warning("The CUDA provider will not be loaded in the proof. %s", error.message.splitlines()[0])
        return None
