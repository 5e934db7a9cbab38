"""The part of a build that runs where the compiler is: compile, assemble, repair."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.pack import write_zip
from ortbuild.binary.wheel import WheelTree
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.pipeline.finishing import finish_sdk, finish_wheel
from ortbuild.plan import Plan
from ortbuild.results import Report
from ortbuild.source.compile import Compiled, compile_runtime
from ortbuild.source.gather import SourceInputs


@dataclass(frozen=True)
class Order:
    """For one Python."""

    python: str
    origin: StoredWheel | SourceInputs
    with_sdk: bool
    sdk_models: tuple[Path, ...]
    folder: Path


@dataclass(frozen=True)
class Product:
    wheel: StoredWheel | None
    sdk: Path | None
    report: Report
    symbols: Path | None = None


def produce(plan: Plan, fetcher: Fetcher, order: Order) -> Product:
    if isinstance(order.origin, StoredWheel):
        wheel, report = finish_wheel(plan, fetcher, order.origin, ())
        return Product(wheel, None, report)
    compiled = compile_runtime(fetcher.store, plan, order.origin, order.python, order.folder)
    symbols = _keep_symbols(plan, compiled, order) if plan.recipe.debug_symbols else None
    libraries, finished, report, sdk = order.origin.libraries, None, Report(), None
    if compiled.wheel:
        raw = StoredWheel.of(WheelTree(compiled.wheel).pack(order.folder, compress=False))
        finished, report = finish_wheel(plan, fetcher, raw, libraries)
    if compiled.sdk and order.with_sdk:
        sdk = finish_sdk(plan, fetcher, compiled.sdk, order.origin.version, order.sdk_models, libraries, order.folder)
    return Product(finished, sdk, report, symbols)


def _keep_symbols(plan: Plan, compiled: Compiled, order: Order) -> Path:
    """Stripping moves no loaded byte, so a debugger takes these as the stripped files' symbol files."""
    name, kept = f"{plan.recipe.name}-{plan.target.name}-python{order.python}-symbols", order.folder / "symbols"
    kept.mkdir()
    for folder in filter(None, [compiled.wheel, compiled.sdk]):
        for binary in Contents(folder, folder.name, plan.target).binaries:
            shutil.copyfile(binary, kept / binary.name)
    write_zip(kept, order.folder / f"{name}.zip", name)
    return order.folder / f"{name}.zip"
