"""`ortbuild.build`."""

from pathlib import Path
from typing import get_args

from ortbuild.errors import BadInput
from ortbuild.pipeline.recipes import build_targets
from ortbuild.planning.options import BuildOptions, RunnerChoice
from ortbuild.recipe import Recipe, load_recipe
from ortbuild.results import Output


def build(
    recipe: Recipe | str | Path,
    out: str | Path = "dist",
    *,
    locked: bool = False,
    offline: bool = False,
    jobs: int | None = None,
    runner: RunnerChoice = "auto",
) -> list[Output]:
    """Build and prove a recipe for each of its targets. Raises an OrtbuildError at the first that fails."""
    runners = get_args(RunnerChoice)
    if runner not in runners:
        raise BadInput(f"There is no runner {runner!r}.", f"Use one of {', '.join(runners)}.")
    if not isinstance(recipe, Recipe):
        recipe = load_recipe(recipe)

    options = BuildOptions(out=Path(out), locked=locked, offline=offline, jobs=jobs, runner=runner)
    return list(build_targets(recipe, options))
