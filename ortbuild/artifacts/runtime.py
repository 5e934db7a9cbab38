"""The ONNX Runtime that every artifact is made of: its inputs, and what the builder is asked for and hands back."""

from dataclasses import dataclass, field
from pathlib import Path

from ortbuild.artifacts.add_ons import AddOns
from ortbuild.artifacts.sdk.published import StoredSdk
from ortbuild.artifacts.settings import AssembleSettings
from ortbuild.checks.proof.settings import ProofSettings
from ortbuild.checks.proof.testbed import NoTestbed, Testbed, with_target_references
from ortbuild.compiler.inputs import SourceInputs
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.models.reference import Reference
from ortbuild.repairs import RepairSettings
from ortbuild.results import Changes, Report
from ortbuild.targets import Target

StoredRuntime = StoredWheel | StoredSdk | SourceInputs


@dataclass(frozen=True)
class RuntimeInputs:
    """What the artifacts of one compile, or of one published package, have in common."""

    python: str
    """The version of a wheel or a bundle. For other artifacts, it only runs the compile's scripts and the proof."""
    version: str
    """ONNX Runtime's version."""
    runtime: StoredRuntime
    requirements: list[str]
    """The packages that the proof needs beside the runtime."""
    add_ons: AddOns
    proof: ProofSettings
    """The plan's settings, with the plugins and custom operators of `add_ons`."""
    libraries: list[Path]
    """Folders that the repair may take from, besides the recipe's."""
    gpu_libraries: list[Path]
    reference: Reference

    def with_references(self, fetcher: Fetcher, testbed: Testbed | NoTestbed, target: Target) -> Testbed | NoTestbed:
        """On the target, the artifact's own release rounds most like it. But the user's choice holds there too."""
        version = self.reference.version if self.proof.options.verify.reference else self.version
        return with_target_references(fetcher, testbed, target, self.reference, [version])


@dataclass(frozen=True)
class BuildRequest:
    """The work of the builder: the machine or container that has the compiler and the target's libraries."""

    python: str
    runtime: StoredRuntime
    products: tuple[str, ...]
    assemble: AssembleSettings
    repair: RepairSettings
    converted_models: tuple[Path, ...]
    """For a minimal build, the recipe's models as .ort files."""
    folder: Path
    """An empty folder for the results. It lasts to the end of the build."""


@dataclass(frozen=True)
class Product:
    """A file that the builder has assembled, repaired and packed. It is not audited or proven yet."""

    path: Path
    sha256: str = ""
    """Only a wheel has it, since the store knows a bundle's wheel by its hash."""
    report: Report = field(default_factory=Report)
    changes: Changes | None = None
