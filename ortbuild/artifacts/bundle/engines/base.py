"""The interface of an engine: what it is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.artifacts.bundle.inputs import BundleInputs
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import Contents
from ortbuild.errors import OrtbuildError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.runners import Runner
from ortbuild.targets import Target


@dataclass(frozen=True)
class EngineTools:
    """What an engine needs from the rest of the build."""

    fetcher: Fetcher
    work: Path
    """An empty folder for the engine's own use."""
    repair: Callable[[Path], Contents]
    """Repairs a folder in place. The engine calls this itself, so that it can cache a repaired part."""
    repair_fingerprint: str
    """Changes whenever `repair` could give another result for the same folder."""
    container: Runner | None
    """The build's container, if it has one."""


@dataclass(frozen=True)
class BuiltApp:
    folder: Path
    probe_program: str | None = None
    """The name of a program in the folder that only the proof uses. It is not shipped."""
    as_single_file: Callable[[], Path] | None = None
    """Makes one program of the folder, if the engine can."""


@dataclass(frozen=True)
class BundleEngine:
    build: Callable[[BundleInputs, Sequence[WheelTree], Sequence[str], EngineTools], BuiltApp]
    """Builds the app from the inputs, all wheels with ONNX Runtime first, and the modules to leave out."""
    missing_prerequisites: Callable[[Target], list[OrtbuildError]] = lambda target: []
    """Returns an error for each thing that this machine would need in order to build for the target."""
