"""The part of a build that runs where the compiler is, on the host or in a container: compile, assemble, repair."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.pack import write_tar, write_zip
from ortbuild.binary.wheel import WheelTree
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.planning.prerequisites import missing_for_compile
from ortbuild.progress import Stopwatch, log
from ortbuild.results import Finding, Report
from ortbuild.stages.assemble import AssembleSettings, assemble_fingerprint, assemble_sdk, assemble_wheel
from ortbuild.stages.repair import RepairSettings, repair, repair_fingerprint
from ortbuild.stages.source.compile import compile_runtime
from ortbuild.stages.source.inputs import SourceInputs
from ortbuild.store import fingerprint

_FINISHING = "assemble and repair"


@dataclass(frozen=True)
class BuildRequest:
    """For one Python."""

    python: str
    runtime: StoredWheel | SourceInputs
    assemble: AssembleSettings
    repair: RepairSettings
    wants_sdk: bool
    sdk_models: tuple[Path, ...]
    folder: Path


@dataclass(frozen=True)
class BuildResult:
    wheel: StoredWheel | None
    sdk: Path | None
    symbols: Path | None
    report: Report
    seconds: dict[str, float]


def produce(fetcher: Fetcher, request: BuildRequest) -> BuildResult:
    stopwatch = Stopwatch()
    wheel = sdk = symbols = None
    if isinstance(request.runtime, StoredWheel):
        wheel = request.runtime
    else:
        compiled = compile_runtime(fetcher.store, request.runtime, request.python, request.folder)
        stopwatch.add(compiled.seconds)
        symbols = compiled.symbols
        with stopwatch.timing(_FINISHING):
            if compiled.wheel:
                wheel = StoredWheel.of(WheelTree(compiled.wheel).pack(request.folder, compress=False))
            if compiled.sdk and request.wants_sdk:
                sdk = _finish_sdk(fetcher, request, compiled.sdk, request.runtime.version)
    report = Report()
    if wheel:
        with stopwatch.timing(_FINISHING):
            wheel, report = _finish_wheel(fetcher, request, wheel)
    return BuildResult(wheel, sdk, symbols, report, stopwatch.seconds)


def produce_in_image(fetcher: Fetcher, request: BuildRequest) -> BuildResult:
    """The same inside a container, where the image's prerequisites can at last be checked."""
    if isinstance(request.runtime, SourceInputs):
        missing = missing_for_compile(request.runtime.settings, fetcher.store)
        if missing:
            raise type(missing[0])(f"In the image: {missing[0].message}", missing[0].fix)
    return produce(fetcher, request)


def _finish_wheel(fetcher: Fetcher, request: BuildRequest, original: StoredWheel) -> tuple[StoredWheel, Report]:
    """Made once and kept in the store, since an edit to an app or a model does not change it."""
    store = fetcher.store

    def fill(folder: Path) -> None:
        log.info("Assembling and repairing the wheel")
        with store.scratch() as scratch:
            tree, report = assemble_wheel(request.assemble, original.unpacked(store), scratch / "wheel")
            repaired = repair(fetcher, request.repair, Contents(tree.root, tree.filename, request.repair.target))
            wheel = StoredWheel.of(WheelTree(repaired.root).pack(folder))
        notes = {"name": wheel.name, "sha256": wheel.sha256, "findings": [asdict(each) for each in report.findings]}
        (folder / "notes.json").write_text(json.dumps(notes), encoding="ascii")

    settings = [assemble_fingerprint(request.assemble), repair_fingerprint(fetcher, request.repair)]
    folder = store.tree(f"finished-{fingerprint(original.sha256, settings)}", fill)
    notes = json.loads((folder / "notes.json").read_bytes())
    findings = tuple(Finding(**finding) for finding in notes["findings"])
    return StoredWheel(notes["name"], folder / notes["name"], notes["sha256"]), Report(findings)


def _finish_sdk(fetcher: Fetcher, request: BuildRequest, installed: Path, version: str) -> Path:
    target = request.repair.target
    name = assemble_sdk(request.assemble, installed, version, request.sdk_models)
    repair(fetcher, request.repair, Contents(installed, name, target))
    if target.os == "windows":
        archive = request.folder / f"{name}.zip"
        write_zip(installed, archive, name)
    else:
        archive = request.folder / f"{name}.tar.gz"
        write_tar(installed, archive, name)
    return archive
