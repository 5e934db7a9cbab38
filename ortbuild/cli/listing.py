"""`ortbuild list`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from ortbuild.cli.console import Console, run_command
from ortbuild.cli.options import DebugFlag, JsonFlag
from ortbuild.errors import BadInput


@dataclass(frozen=True)
class _ListedRecipe:
    """One recipe of the list. The field names are the keys of the JSON output."""

    name: str
    path: Path
    description: str = ""
    targets: list[str] = field(default_factory=list)
    error: str | None = None


def listing(as_json: JsonFlag = False, debug: DebugFlag = False) -> None:
    """Show the recipes and the targets."""
    with run_command(as_json, debug) as console:
        _list_recipes(console)
        _list_targets(console)


def _list_recipes(console: Console) -> None:
    from ortbuild.catalog import available_recipes

    recipes = [_describe_recipe(name, file) for name, file in available_recipes().items()]
    console.json_output["recipes"] = [asdict(recipe) for recipe in recipes]

    rows = [[recipe.name, ", ".join(recipe.targets), recipe.error or recipe.description] for recipe in recipes]
    console.print("Recipes:")
    console.print_table(rows)


def _describe_recipe(name: str, file: Path) -> _ListedRecipe:
    from ortbuild.recipe import load_recipe

    try:
        recipe = load_recipe(file)
    except BadInput as error:
        # A recipe that does not load, such as a base for others, is still listed.
        first_problem = error.message.splitlines()[0]
        return _ListedRecipe(name, file, error=first_problem)

    target_names = [target.name for target in recipe.targets]
    return _ListedRecipe(name, file, description=recipe.description.strip(), targets=target_names)


def _list_targets(console: Console) -> None:
    from ortbuild.targets import load_target, target_names

    targets = [load_target(name) for name in target_names()]
    console.json_output["targets"] = [target.model_dump(exclude={"libraries"}) for target in targets]

    rows = [[target.name, target.system, f"Python {target.python}", target.description] for target in targets]
    console.print("Targets:")
    console.print_table(rows)
