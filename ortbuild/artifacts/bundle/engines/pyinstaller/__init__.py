"""The pyinstaller engine. PyInstaller runs the target's Python, so it works only where that can run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ortbuild import process
from ortbuild.artifacts.bundle.engines.base import BuiltApp, BundleEngine, EngineTools
from ortbuild.artifacts.bundle.engines.pyinstaller.job import PyInstallerJob
from ortbuild.artifacts.bundle.engines.pyinstaller.spec import PROBE
from ortbuild.artifacts.bundle.inputs import BundleInputs
from ortbuild.artifacts.bundle.pruning.exclusions import GPL_MODULES
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.errors import MissingPrerequisiteError, OrtbuildError
from ortbuild.runners import Runner, choose_runner, missing_emulator
from ortbuild.runners.host import HostRunner
from ortbuild.targets import Target, host


def missing_prerequisites(target: Target) -> list[OrtbuildError]:
    runs_under_wine = target.platform.emulator == "wine"
    if target.system != host().system and (not runs_under_wine or missing_emulator(target)):
        first_steps = "Install Wine, build" if runs_under_wine else "Build"
        message = f"PyInstaller cannot cross-build, and this machine cannot run {target.name}'s Python for it."
        fix = f"{first_steps} on a {target.system} machine, or use `engine: portable`, which builds anywhere."
        return [MissingPrerequisiteError(message, fix)]
    if target.platform.binary_format == "elf" and not process.find_tool("objdump"):
        return [MissingPrerequisiteError("PyInstaller needs objdump.", "Install binutils, or use `engine: portable`.")]
    return []


def build(
    inputs: BundleInputs, wheels: Sequence[WheelTree], dropped_modules: Sequence[str], tools: EngineTools
) -> BuiltApp:
    unused_gpl = [module for module in dropped_modules if module in GPL_MODULES]
    settings = replace(inputs.settings, exclude_modules=(*inputs.settings.exclude_modules, *unused_gpl))
    python = inputs.bundled_python
    assert python, "planning refuses PyInstaller with the system's Python"

    job = PyInstallerJob(
        settings=settings,
        fetched_python=python,
        host_python=inputs.host_python,
        runner=_runner_for(settings.target, tools),
        folder=tools.work / "freeze",
    )

    # The app decides the version of a package that PyInstaller needs too.
    app_packages = {wheel.name.lower() for wheel in wheels}
    unpacked = [WheelTree(wheel.unpacked(tools.fetcher.store)) for wheel in inputs.pyinstaller_wheels]
    tool_wheels = [wheel for wheel in unpacked if wheel.name.lower() not in app_packages]

    frozen_folder = job.freeze_to_folder(tool_wheels, wheels, dropped_modules)
    repaired_folder = tools.repair(frozen_folder).root
    as_single_file = partial(job.wrap_as_single_file, repaired_folder)
    return BuiltApp(repaired_folder, probe_program=settings.program_name(PROBE), as_single_file=as_single_file)


def _runner_for(target: Target, tools: EngineTools) -> Runner:
    if target.system != host().system:
        return choose_runner(tools.fetcher, target, None)
    return tools.container or HostRunner(None)


ENGINE = BundleEngine(build, missing_prerequisites)
