"""What an engine is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree
from ortbuild.errors import BadInput, OrtbuildError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.runners import Runner
from ortbuild.stages.bundle import bytecode
from ortbuild.stages.bundle.inputs import BundleInputs
from ortbuild.targets import Target


@dataclass(frozen=True)
class EngineTools:
    """What an engine needs of the rest of the build. It repairs as it goes, so that a repaired part can be cached."""

    fetcher: Fetcher
    work: Path
    """An empty folder of its own."""
    repair: Callable[[Path], Contents]
    repair_fingerprint: str
    container: Runner | None


@dataclass(frozen=True)
class BuiltApp:
    folder: Path
    probe_program: str | None = None
    """A program in the folder that only the proof uses. It is not shipped."""
    as_single_file: Callable[[], Path] | None = None
    """Makes one program of the folder, if the engine can."""


@dataclass(frozen=True)
class Engine:
    build: Callable[[BundleInputs, Sequence[WheelTree], Sequence[str], EngineTools], BuiltApp]
    """From the inputs, all wheels with ONNX Runtime first, and the modules to leave out."""
    missing_prerequisites: Callable[[Target], list[OrtbuildError]] = lambda target: []


def copy_checked_app(inputs: BundleInputs, folder: Path) -> None:
    """Copy the app's own files, and refuse code that the target's Python cannot compile."""
    app = inputs.settings.app
    app.copy_to(folder)
    syntax_errors = bytecode.precompile(inputs.compiler, folder, editable=True)
    if syntax_errors:
        file, problem = next(iter(syntax_errors.items()))
        original = app.files[Path(file).relative_to(folder).as_posix()]
        raise BadInput(
            f"{original} is not valid Python {inputs.settings.python}: {problem}.", "Correct it, or change `python`."
        )
