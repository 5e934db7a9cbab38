"""`ortbuild schema`."""

from ortbuild.cli.console import run_command
from ortbuild.cli.options import DebugFlag, JsonFlag


def schema(as_json: JsonFlag = False, debug: DebugFlag = False) -> None:
    """Print the JSON Schema of a recipe, for editors."""
    # Like every command it takes --json, but its output is JSON either way.
    with run_command(as_json=True, debug=debug) as console:
        from ortbuild.recipe.schema import recipe_schema

        console.json_output.update(recipe_schema())
