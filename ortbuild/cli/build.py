"""`ortbuild build`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ortbuild.cli.console import Console, command
from ortbuild.cli.options import Debug, Json, Locked, Recipes, Runner, Settings, Where
from ortbuild.cli.render import report_lines, table
from ortbuild.errors import BadInput
from ortbuild.progress import size_text
from ortbuild.results import PAGE, Output


def build(
    recipes: Recipes,
    out: Annotated[Path, Option(help="Results go to OUT/<recipe>/<target>.")] = Path("dist"),
    settings: Settings = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    locked: Locked = False,
    offline: Annotated[bool, Option("--offline", help="Use only what `fetch` has stored.")] = False,
    runner: Runner = Where.auto,
    jobs: Annotated[int | None, Option(min=1, help="Compilers at once. Default: what fits in memory.")] = None,
    targets: Annotated[list[str] | None, Option("--target", help="Only this one of the recipe's targets.")] = None,
    summary: Annotated[Path | None, Option(help="Append the results to this file, as Markdown.")] = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Build recipes, and prove what they make."""
    results: list[dict[str, Any]] = []
    with command(as_json, debug, **{"plans" if dry_run else "builds": results}) as console:
        from ortbuild.pipeline.recipes import build_targets
        from ortbuild.planning.options import BuildOptions
        from ortbuild.recipe import load_recipe
        from ortbuild.stages.report.manifest import manifest_of

        options = BuildOptions(out, locked, offline, jobs, runner.value, tuple(targets or ()))
        taken: dict[str, Path] = {}
        for name in dict.fromkeys(recipes):
            with console.attempt(recipe=name):
                recipe = load_recipe(name, settings or ())
                if not taken.setdefault(recipe.name, recipe.file).samefile(recipe.file):
                    message = f"{recipe.file} and {taken[recipe.name]} would share an output folder."
                    raise BadInput(message, "Rename one, or build them with different --out.")
                if dry_run:
                    from ortbuild.pipeline.preview import previews

                    for plan in previews(recipe, options):
                        results.append(plan)
                        console.say(*_plan_lines(plan))
                    continue
                for output in build_targets(recipe, options, partial(_attempt, console, recipe.name)):
                    results.append(manifest_of(output) | {"folder": str(output.folder)})
                    console.say(*_output_lines(output))
        if summary and not dry_run:
            from ortbuild.stages.report.summary import append_summary

            append_summary(summary, results, console.document.get("errors", ()))


def _attempt(console: Console, recipe: str, target: str) -> AbstractContextManager[None]:
    return console.attempt(recipe=recipe, target=target)


def _output_lines(output: Output) -> Iterator[str]:
    yield from report_lines(output.report)
    yield f"{output.folder}:"
    yield from table([(each.path, size_text(each.size), f"sha256:{each.sha256}") for each in output.artifacts])
    yield f"Report: {output.folder / PAGE}"


def _plan_lines(plan: dict[str, Any]) -> Iterator[str]:
    yield f"{plan['recipe']} for {plan['target']}, Python {', '.join(plan['python'])}, into {plan['folder']}"
    yield from (f"  {number}. {step}" for number, step in enumerate(plan["steps"], 1))
    yield from (f"  $ {text}" for text in plan["commands"])
    yield from (f"  not resolved yet: {text}" for text in plan["unresolved"])
    yield from (f"  this machine lacks: {lack['message']} {lack['fix']}" for lack in plan["lacks"])
