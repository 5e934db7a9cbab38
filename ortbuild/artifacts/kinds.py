"""Finding the kinds of artifact. The package of each has its name, with `_` for a hyphen."""

import importlib
from typing import get_args

from ortbuild.artifacts.base import ArtifactBuild
from ortbuild.recipe.model import OutputName, Recipe


def find_kind(name: str) -> type[ArtifactBuild]:
    package = name.replace("-", "_")
    module = importlib.import_module(f"{__package__}.{package}.kind")
    kind: type[ArtifactBuild] = module.KIND
    return kind


def kinds_of(recipe: Recipe) -> tuple[str, ...]:
    """Return the names of the recipe's artifacts, in the order in which they are made."""
    names = [name for name in get_args(OutputName) if name in recipe.outputs]
    if recipe.debug_symbols:
        names.append("symbols")
    if recipe.bundle:
        names.append("bundle")
    return tuple(names)


def products_of(recipe: Recipe) -> list[str]:
    """Return what the builder must make for them."""
    return [find_kind(name).product for name in kinds_of(recipe)]
