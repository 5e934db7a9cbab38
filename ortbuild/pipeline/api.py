"""A whole recipe in one call."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import get_args

from ortbuild.errors import BadInput
from ortbuild.pipeline.unchanged import Witness, earlier_outputs
from ortbuild.plan import Options, Where
from ortbuild.progress import log
from ortbuild.recipe import Recipe, load_recipe
from ortbuild.results import Output
from ortbuild.store import Store


def build(
    recipe: Recipe | str | Path,
    out: str | Path = "dist",
    *,
    locked: bool = False,
    offline: bool = False,
    jobs: int | None = None,
    runner: Where = "auto",
) -> list[Output]:
    """Build and prove a recipe for each of its targets. Raises an OrtbuildError at the first that fails."""
    if runner not in get_args(Where):
        raise BadInput(f"There is no runner {runner!r}.", f"Use one of {', '.join(get_args(Where))}.")
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    return list(build_targets(recipe, Options(Path(out), locked, offline, jobs, runner)))


def build_targets(
    recipe: Recipe,
    options: Options,
    attempt: Callable[[str], AbstractContextManager[object]] = lambda target: nullcontext(),
) -> Iterator[Output]:
    """`attempt` surrounds each target's build, and may swallow its error."""
    store = Store()
    if earlier := earlier_outputs(store, recipe, options):
        log.info("%s is up to date: nothing has changed since it was built and proven.", recipe.name)
        yield from earlier
        return
    # Importing these takes longer than the check above.
    from ortbuild.pipeline.building import build_plan
    from ortbuild.pipeline.lockfile import fetcher_for
    from ortbuild.pipeline.planning import make_plans, read_models

    plans, outputs = make_plans(recipe, options), []
    model_files = [file for model in read_models(recipe) for file in model.files.values()]
    witness = Witness(store, recipe, options, model_files) if recipe.runtime.source else None
    fetcher = fetcher_for(recipe, store, locked=options.locked, offline=options.offline)
    for plan in plans:
        with attempt(plan.target.name):
            outputs.append(build_plan(plan, fetcher))
            yield outputs[-1]
    if witness and len(outputs) == len(plans):
        witness.record(outputs, bool(fetcher.locked))
