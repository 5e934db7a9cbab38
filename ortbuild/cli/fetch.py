"""`ortbuild fetch`."""

from ortbuild.cli.console import command
from ortbuild.cli.options import Debug, Json, Locked, Recipes, Runner, Settings, Where


def fetch(
    recipes: Recipes,
    settings: Settings = None,
    locked: Locked = False,
    runner: Runner = Where.auto,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Fill the store, so that `build --offline` works."""
    with command(as_json, debug, fetched=[]) as console:
        from ortbuild.pipeline.recipes import fetch_recipe
        from ortbuild.recipe import load_recipe
        from ortbuild.store import Store

        for name in recipes:
            with console.attempt(recipe=name):
                recipe = load_recipe(name, settings or ())
                count = fetch_recipe(recipe, locked=locked, runner=runner.value)
                console.document["fetched"].append({"recipe": recipe.name, "inputs": count, "store": Store().root})
                console.say(f"{recipe.name}: {count} inputs are in {Store().root}")
