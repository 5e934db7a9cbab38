"""Wheels that hold custom operators, such as onnxruntime-extensions."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import mentions
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.store import Store
from ortbuild.targets import Target


@dataclass(frozen=True)
class OperatorPackage:
    wheel: StoredWheel
    folder: Path
    """The unpacked wheel."""
    libraries: tuple[Path, ...]
    library_folders: tuple[Path, ...]
    """Every folder of the wheel that has a binary."""

    @property
    def pin(self) -> str:
        return f"{self.wheel.project}=={self.wheel.version}"


def operator_package(store: Store, wheel: StoredWheel, target: Target) -> OperatorPackage:
    folder = wheel.unpacked(store)
    binaries = list(Contents(folder, wheel.name, target).binaries)
    libraries = tuple(path for path in binaries if mentions(path, b"RegisterCustomOps\0"))
    return OperatorPackage(wheel, folder, libraries, tuple(dict.fromkeys(path.parent for path in binaries)))
