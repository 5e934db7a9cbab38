"""`ortbuild lock`."""

from ortbuild.cli.console import command
from ortbuild.cli.options import Debug, Json, Recipes, Runner, Settings, Where


def lock(
    recipes: Recipes,
    settings: Settings = None,
    runner: Runner = Where.auto,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Pin every input of recipes in a .lock file."""
    with command(as_json, debug, locks=[]) as console:
        from ortbuild.pipeline.recipes import lock_recipe
        from ortbuild.recipe import load_recipe

        for name in recipes:
            with console.attempt(recipe=name):
                recipe = load_recipe(name, settings or ())
                path, count = lock_recipe(recipe, runner.value)
                console.document["locks"].append({"recipe": recipe.name, "path": path, "inputs": count})
                console.say(f"{path}: {count} inputs pinned")
