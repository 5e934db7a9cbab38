"""The settings of the bundle stage."""

from dataclasses import dataclass

from ortbuild.models.info import ModelInfo
from ortbuild.recipe import Bundle, KeyOrigins
from ortbuild.stages.bundle.app import App
from ortbuild.targets import Target


@dataclass(frozen=True)
class BundleSettings:
    name: str
    options: Bundle
    """The recipe's `bundle` section, with the defaults that depend on the target filled in."""
    app: App
    target: Target
    python: str
    """The version of Python, such as 3.11."""
    models: tuple[ModelInfo, ...]
    exclude_modules: tuple[str, ...]
    has_custom_ops: bool
    runtime_name: str | None
    """The distribution name that the recipe gives its ONNX Runtime."""
    origins: KeyOrigins
    """The `file:line` of each key of the recipe, for messages."""

    @property
    def launcher_name(self) -> str:
        return self.program_name(self.name)

    def program_name(self, stem: str) -> str:
        """Return the file name that a program has on the target."""
        return f"{stem}.exe" if self.target.os == "windows" else stem
