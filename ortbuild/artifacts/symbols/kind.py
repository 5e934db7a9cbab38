"""The steps of the debug symbols."""

from collections.abc import Mapping
from pathlib import Path

from ortbuild.artifacts.base import ArtifactBuild, Workbench
from ortbuild.artifacts.runtime import BuildRequest, Product, RuntimeInputs
from ortbuild.binary.contents import Contents
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.recipe import Recipe
from ortbuild.results import Report


class SymbolsBuild(ArtifactBuild):
    kind = product = "symbols"
    is_per_python = True

    @classmethod
    def check_recipe(cls, recipe: Recipe) -> None:
        if not recipe.runtime.source:
            problem = "a published wheel has no symbols to keep."
            raise recipe.origins.error("debug_symbols", problem, "Use `runtime.source`.")

    def fetch(self, inputs: RuntimeInputs) -> None:
        """It needs no testbed."""

    def preflight(self, inputs: RuntimeInputs) -> None:
        """Nor can it lack one."""

    @classmethod
    def finish(cls, fetcher: Fetcher, request: BuildRequest, compiled: Mapping[str, Path]) -> Product:
        return Product(compiled["symbols"])

    def make(self, bench: Workbench) -> Report:
        """Nothing is unpacked: with debug information, that would take gigabytes."""
        self.contents = Contents(bench.scratch, bench.product.path.name, self.plan.target)
        return Report()

    def audit(self, bench: Workbench) -> Report:
        return Report()

    def inventory(self) -> None:
        return None

    def prove(self, bench: Workbench, packed: Path) -> Report:
        return Report()


KIND = SymbolsBuild
