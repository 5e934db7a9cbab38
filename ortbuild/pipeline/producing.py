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
from ortbuild.progress import timed
from ortbuild.results import Report
from ortbuild.source.compile import Compiled, compile_runtime
from ortbuild.source.gather import SourceInputs

_FINISHING = "assemble and repair"


@dataclass(frozen=True)
class Order:
    """For one Python."""

    python: str
    origin: StoredWheel | SourceInputs
    libraries: list[Path]
    with_sdk: bool
    sdk_models: tuple[Path, ...]
    folder: Path


@dataclass(frozen=True)
class Product:
    wheel: StoredWheel | None
    sdk: Path | None
    symbols: Path | None
    report: Report
    times: dict[str, float]


def produce(plan: Plan, fetcher: Fetcher, order: Order) -> Product:
    origin, times = order.origin, dict[str, float]()
    wheel, sdk, symbols, report = origin if isinstance(origin, StoredWheel) else None, None, None, Report()
    if isinstance(origin, SourceInputs):
        compiled = compile_runtime(fetcher.store, plan, origin, order.python, order.folder, times)
        with timed(times, _FINISHING):
            symbols = _keep_symbols(plan, compiled, order) if plan.recipe.debug_symbols else None
            if compiled.wheel:
                wheel = StoredWheel.of(WheelTree(compiled.wheel).pack(order.folder, compress=False))
            if compiled.sdk and order.with_sdk:
                models, libraries = order.sdk_models, order.libraries
                sdk = finish_sdk(plan, fetcher, compiled.sdk, origin.version, models, libraries, order.folder)
    if wheel:
        with timed(times, _FINISHING):
            wheel, report = finish_wheel(plan, fetcher, wheel, order.libraries)
    return Product(wheel, sdk, symbols, report, times)


def _keep_symbols(plan: Plan, compiled: Compiled, order: Order) -> Path:
    """Stripping moves no loaded byte, so a debugger takes these as the stripped files' symbol files."""
    name, kept = f"{plan.recipe.name}-{plan.target.name}-python{order.python}-symbols", order.folder / "symbols"
    kept.mkdir()
    for folder in filter(None, [compiled.wheel, compiled.sdk]):
        for binary in Contents(folder, folder.name, plan.target).binaries:
            shutil.copyfile(binary, kept / binary.name)
    write_zip(kept, order.folder / f"{name}.zip", name)
    return order.folder / f"{name}.zip"
