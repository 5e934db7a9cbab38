"""`ortbuild lock`."""

from ortbuild.cli.console import run_command
from ortbuild.cli.options import DebugFlag, JsonFlag, RecipesArgument, Runner, RunnerOption, SetOption


def lock(
    recipes: RecipesArgument,
    settings: SetOption = None,
    runner: RunnerOption = Runner.auto,
    as_json: JsonFlag = False,
    debug: DebugFlag = False,
) -> None:
    """Pin every input of recipes in a .lock file."""
    with run_command(as_json, debug, {"locks": []}) as console:
        from ortbuild.pipeline.recipes import lock_recipe
        from ortbuild.recipe import load_recipe

        for name in recipes:
            with console.catching_errors(recipe=name):
                recipe = load_recipe(name, settings or ())
                lock_path, input_count = lock_recipe(recipe, runner.value)

                entry = {"recipe": recipe.name, "path": lock_path, "inputs": input_count}
                console.json_output["locks"].append(entry)
                console.print(f"{lock_path}: {input_count} inputs pinned")
