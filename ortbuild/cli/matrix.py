"""`ortbuild matrix`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ortbuild.cli.console import command
from ortbuild.cli.options import Debug, Json, Settings
from ortbuild.errors import BadInput


def matrix(
    recipes: Annotated[list[str] | None, Argument(metavar="[RECIPE]...", help="Default: all in ./recipes.")] = None,
    changed_since: Annotated[str | None, Option(metavar="REF", help="Only recipes whose inputs changed.")] = None,
    runs_on: Annotated[
        list[str] | None,
        Option(metavar="NAME=LABEL,...", help="The runner for a recipe, target, provider or platform. Repeatable."),
    ] = None,
    settings: Settings = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Print the GitHub Actions matrix: a job for each recipe and target."""
    with command(as_json, debug, include=[]) as console:
        from ortbuild.catalog import recipes_in
        from ortbuild.recipe import load_recipe
        from ortbuild.tools.matrix import changed_files, check_labels, is_affected, jobs_of

        if not (names := recipes or list(map(str, recipes_in(Path("recipes")).values()))):
            raise BadInput("There are no recipes in ./recipes.", "Name them, or run `ortbuild init`.")
        labels, changed = dict(map(_labels, runs_on or ())), changed_files(changed_since) if changed_since else None
        loaded = []
        for name in dict.fromkeys(names):
            with console.attempt(recipe=name):
                loaded.append(recipe := load_recipe(name, settings or ()))
                if changed is None or is_affected(recipe, changed):
                    console.document["include"] += jobs_of(recipe, labels)
        if not console.exit_code:  # half a matrix must not pass for the whole
            check_labels(labels, loaded)
            console.say(json.dumps(console.document))


def _labels(text: str) -> tuple[str, list[str]]:
    name, _, listed = text.partition("=")
    if not (labels := [label.strip() for label in listed.split(",") if label.strip()]):
        raise BadInput(f"--runs-on {text}: expected NAME=LABEL.", "For example: --runs-on jetpack6=self-hosted,jetson")
    return name.strip(), labels
