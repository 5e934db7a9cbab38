"""The official wheels for the target. They are run beside the artifact, if it disagrees with the reference.

Rounding differs between CPUs and between releases, and a quantized model magnifies that. The same release on the same
CPU gives the same values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.files import files_under, link_or_copy
from ortbuild.inputs import lock_keys
from ortbuild.inputs.conda import compiler_runtime
from ortbuild.inputs.fetcher import TOOLS_MAX_AGE, Fetcher, Pin
from ortbuild.inputs.wheels.fetch import pinned_wheels
from ortbuild.inputs.wheels.resolver import NoWheel
from ortbuild.models.reference import OfficialWheels, resolve_with_numpy
from ortbuild.store import Store
from ortbuild.targets import Target


@dataclass(frozen=True)
class TargetReference(OfficialWheels):
    dlls: Sequence[Path] = ()
    """The Visual C++ runtime, which the Windows wheel needs and does not bring."""

    def install_into(self, site: Path, store: Store) -> None:
        for wheel in self.wheels:
            WheelTree(wheel.unpacked(store)).install_into(site)
        for dll in self.dlls:
            link_or_copy(dll, site / "onnxruntime" / "capi" / dll.name)


def fetch_target_reference(fetcher: Fetcher, requirement: str, target: Target, python: str) -> TargetReference | None:
    """Return None if there is no such wheel. The proof can do without, so a lock or a store need not have it."""
    purpose = lock_keys.target_reference(requirement)
    if fetcher.lock_lacks(lock_keys.wheels(purpose, target, python)):
        return None

    def resolve() -> list[Pin]:
        try:
            return resolve_with_numpy(fetcher, requirement, target, python)
        except NoWheel:
            return []

    try:
        wheels = pinned_wheels(fetcher, purpose, None, resolve, target, python, max_age=TOOLS_MAX_AGE)
        return TargetReference(wheels, _visual_cpp_dlls(fetcher, target)) if wheels else None
    except MissingPrerequisiteError:  # offline
        return None


def _visual_cpp_dlls(fetcher: Fetcher, target: Target) -> list[Path]:
    prefix = compiler_runtime(fetcher, target)
    return [file for file in files_under(prefix) if file.suffix == ".dll"] if prefix else []
