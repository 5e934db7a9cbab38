"""What the bundle stage is told."""

from dataclasses import dataclass

from ortbuild.models.info import ModelInfo
from ortbuild.recipe import Bundle, KeyOrigins
from ortbuild.stages.bundle.app import App
from ortbuild.targets import Target


@dataclass(frozen=True)
class BundleSettings:
    name: str
    options: Bundle
    """The recipe's, with the defaults that depend on the target."""
    app: App
    target: Target
    python: str
    models: tuple[ModelInfo, ...]
    exclude_modules: tuple[str, ...]
    has_custom_ops: bool
    runtime_name: str | None
    """The distribution name that the recipe gives its ONNX Runtime."""
    origins: KeyOrigins

    @property
    def launcher_name(self) -> str:
        return self.program_name(self.name)

    def program_name(self, stem: str) -> str:
        return f"{stem}.exe" if self.target.os == "windows" else stem
