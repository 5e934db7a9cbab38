"""How the recipe changes the runtime that goes into a wheel or an SDK."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.inputs.wheels.operator_packages import OperatorPackage
from ortbuild.targets import Target


@dataclass(frozen=True)
class PluginPackage:
    wheel: StoredWheel
    module: str

    @property
    def pin(self) -> str:
        return f"{self.wheel.project}=={self.wheel.version}"


@dataclass(frozen=True)
class AssembleSettings:
    target: Target
    providers: tuple[str, ...]
    name: str | None
    """A new distribution name, or None to keep the original one."""
    local_version: str
    """The part of the new version after the `+`."""
    exclude_modules: tuple[str, ...]
    exclude_modules_origin: str
    """The `file:line` of `exclude_modules` in the recipe, for a warning."""
    keeps_c_library: bool
    runtime_origin: str
    """The `file:line` of `runtime` in the recipe, for a warning."""
    custom_ops: tuple[Path, ...]
    bundles_gpu_libraries: bool
    plugins: tuple[PluginPackage, ...] = ()
    operator_packages: tuple[OperatorPackage, ...] = ()
    """These two are known only after the fetch, and differ between Python versions."""
