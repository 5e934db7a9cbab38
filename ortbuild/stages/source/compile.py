"""One compile of ORT for one Python, and what is taken from its workspace afterwards."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import Contents
from ortbuild.binary.pack import write_zip
from ortbuild.binary.wheel import set_headers, unpack_wheel
from ortbuild.errors import BuildFailed
from ortbuild.files import remove
from ortbuild.models.left_out import write_left_out
from ortbuild.progress import Stopwatch, log
from ortbuild.stages.source.drivers import Driver, Workspace
from ortbuild.stages.source.inputs import SourceInputs
from ortbuild.stages.source.registrations import read_registrations
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.stages.source.workspace import staged_build
from ortbuild.store import Store
from ortbuild.targets import Target


@dataclass(frozen=True)
class Compiled:
    wheel: Path | None
    """The unpacked wheel, as ORT's own packaging leaves it."""
    sdk: Path | None
    symbols: Path | None
    """An archive of the libraries before stripping."""
    seconds: dict[str, float]


def compile_runtime(store: Store, inputs: SourceInputs, python: str, folder: Path) -> Compiled:
    """Compile, and copy the results into `folder`."""
    settings = inputs.settings
    if not process.find_tool("ccache"):
        log.warning("ccache is not installed, so other recipes cannot reuse this compile.")
    stopwatch = Stopwatch()
    with staged_build(store, inputs, python) as build:
        # setup.py packs whatever it finds from an earlier run.
        for leftover in (build.driver.products / "dist", build.driver.products / "build", build.space.sdk):
            remove(leftover)
        with stopwatch.timing("configure"):
            build.configure()
        with stopwatch.timing("compile"):
            build.compile()
        wheel = _collect_wheel(build.driver, python, folder) if settings.makes_wheel else None
        sdk = _collect_sdk(settings.target, build.space, folder) if settings.makes_sdk else None
    symbols = None
    if settings.keeps_symbols:
        symbols = _keep_symbols(settings, python, [tree for tree in (wheel, sdk) if tree], folder)
    return Compiled(wheel, sdk, symbols, stopwatch.seconds)


def _collect_wheel(driver: Driver, python: str, folder: Path) -> Path:
    target = driver.settings.target
    wheels = list(driver.products.glob("dist/*.whl"))
    if not wheels:
        raise BuildFailed("The build ended without a wheel.", f"See {driver.space.log}")
    tree = unpack_wheel(wheels[0], folder / "compiled", check_hashes=False)
    # setup.py names the Python and the machine that ran it.
    abi = "cp" + python.replace(".", "")
    platforms = {f"linux_{target.arch}"} if target.os == "linux" else {tag.platform for tag in tree.tags}
    set_headers(tree.dist_info / "WHEEL", "Tag", [f"{abi}-{abi}-{platform}" for platform in sorted(platforms)])
    _note_left_out(driver.space, tree.root / "onnxruntime" / "capi")
    return tree.root


def _collect_sdk(target: Target, space: Workspace, folder: Path) -> Path:
    sdk = Path(shutil.copytree(space.sdk, folder / "sdk", symlinks=True))
    for notice in ("LICENSE", "ThirdPartyNotices.txt", "VERSION_NUMBER"):
        if (space.tree / notice).exists():
            shutil.copy(space.tree / notice, sdk)
    _note_left_out(space, sdk / ("bin" if target.os == "windows" else "lib"))
    return sdk


def _keep_symbols(settings: CompileSettings, python: str, trees: list[Path], folder: Path) -> Path:
    """Stripping moves no loaded byte, so a debugger takes these as the stripped files' symbol files."""
    unstripped = folder / "symbols"
    unstripped.mkdir()
    for tree in trees:
        for binary in Contents(tree, tree.name, settings.target).binaries:
            shutil.copyfile(binary, unstripped / binary.name)
    name = f"{settings.name}-{settings.target.name}-python{python}-symbols"
    archive = folder / f"{name}.zip"
    write_zip(unstripped, archive, name)
    return archive


def _note_left_out(space: Workspace, beside_runtime: Path) -> None:
    if left_out := read_registrations(space).left_out:
        write_left_out(beside_runtime, left_out)
