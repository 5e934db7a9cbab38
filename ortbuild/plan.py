"""What is to be built, decided before anything is fetched or run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ortbuild.recipe import Bundle, Recipe
from ortbuild.targets import Target
from ortbuild.targets.libraries import gpu_stack_of

Where = Literal["auto", "host", "docker"]
_CARRIED = ("cuda", "cudnn")


@dataclass(frozen=True)
class Options:
    """What a command adds to a recipe."""

    out: Path = Path("dist")
    locked: bool = False
    offline: bool = False
    jobs: int | None = None
    runner: Where = "auto"
    targets: tuple[str, ...] = ()
    """Only these of the recipe's targets."""


@dataclass(frozen=True)
class Plan:
    """One recipe for one target."""

    recipe: Recipe
    target: Target
    pythons: tuple[str, ...]
    providers: tuple[str, ...]
    folder: Path
    """Where the output goes."""
    jobs: int | None = None
    runner: Where = "auto"

    @property
    def bare_target(self) -> Target:
        """The target, less the libraries that the artifact is to carry although the machine may have them."""
        if self.recipe.gpu_libraries == "system":
            return self.target
        kept = tuple(name for name in self.target.libraries if (gpu_stack_of(name) or ("",))[0] not in _CARRIED)
        return self.target.model_copy(update={"libraries": kept, **dict.fromkeys(_CARRIED)})

    @property
    def app_name(self) -> str:
        return (self.recipe.bundle and self.recipe.bundle.name) or self.recipe.name

    @property
    def bundle(self) -> Bundle | None:
        """The recipe's, with the defaults that depend on the target."""
        bundle = self.recipe.bundle
        if bundle and self.target.arch == "armv7l" and "python" not in bundle.model_fields_set:
            return bundle.model_copy(update={"python": "system"})  # conda-forge has none
        return bundle

    @property
    def makes_wheel(self) -> bool:
        """A bundle holds a wheel, whether or not that is an output too."""
        return "wheel" in self.recipe.outputs or self.recipe.bundle is not None

    @property
    def local_version(self) -> str:
        return self.recipe.wheel.local_version or self.recipe.label
