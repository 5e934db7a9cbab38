"""The portable engine: a folder of Python, packages and the app, put together without running target code."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ortbuild.binary.contents import Contents, share_tree
from ortbuild.binary.wheel import WheelTree
from ortbuild.stages.bundle import bytecode, interpreter
from ortbuild.stages.bundle.engines.base import BuiltApp, Engine, EngineTools, copy_checked_app
from ortbuild.stages.bundle.inputs import BundleInputs
from ortbuild.stages.bundle.launcher import SYSTEM_PACKAGES, write_launcher
from ortbuild.stages.bundle.packages import drop_unreached_libraries, install_packages
from ortbuild.store import fingerprint

APP = "application"
RESERVED_NAMES = (APP, "python", "licenses", "start.py", SYSTEM_PACKAGES)


def build(inputs: BundleInputs, wheels: Sequence[WheelTree], dropped: Sequence[str], tools: EngineTools) -> BuiltApp:
    settings = inputs.settings
    folder = tools.work / "bundle"

    def make_repaired_runtime(layer: Path) -> None:
        _make_runtime(inputs, wheels, dropped, layer)
        tools.repair(layer)

    parts = [[wheel.root for wheel in wheels], inputs.prefix_identity, settings.python]
    pruning = [dropped, settings.options.prune, settings.options.keep]
    key = fingerprint(parts, pruning, tools.repair_fingerprint)
    share_tree(tools.fetcher.store.tree(f"app-runtime-{key}", make_repaired_runtime), folder)

    copy_checked_app(inputs, folder / APP)
    write_launcher(inputs, folder)
    if Contents(folder / APP, APP, settings.target).binaries:
        tools.repair(folder)
    return BuiltApp(folder)


def _make_runtime(inputs: BundleInputs, wheels: Sequence[WheelTree], dropped: Collection[str], folder: Path) -> None:
    """Everything that does not change when the app does. Its files share their data with the store."""
    target, version, site = inputs.settings.target, inputs.settings.python, folder / SYSTEM_PACKAGES
    if inputs.prefix:
        home = folder / "python"
        interpreter.install_interpreter(inputs.prefix, home, target, version, dropped)
        library, zipped = (
            interpreter.standard_library(home, target, version),
            interpreter.library_zip(home, target, version),
        )
        bytecode.zip_standard_library(inputs.compiler, library, zipped)
        site = library / "site-packages"
    install_packages(wheels, site, inputs.settings.options, dropped)
    if inputs.settings.options.prune:
        drop_unreached_libraries(site, target, inputs.settings.options)
    bytecode.precompile(inputs.compiler, site)


ENGINE = Engine(build)
