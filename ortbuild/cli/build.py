"""`ortbuild build`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ortbuild.catalog import is_in_ortbuild_checkout
from ortbuild.cli.console import Console, run_command
from ortbuild.cli.last_screen import artifact_table, usage_lines
from ortbuild.cli.options import DebugFlag, JsonFlag, LockedFlag, RecipesArgument, RunnerOption, SetOption
from ortbuild.cli.render import move_lines
from ortbuild.errors import BadInput
from ortbuild.planning.options import BuildOptions
from ortbuild.progress import log
from ortbuild.results import REPORT_PAGE, Output

if TYPE_CHECKING:
    from ortbuild.recipe import Recipe


def build(
    recipes: RecipesArgument = None,
    out: Annotated[Path, Option(help="Results go to OUT/<recipe>/<target>.")] = Path("dist"),
    settings: SetOption = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    locked: LockedFlag = False,
    offline: Annotated[bool, Option("--offline", help="Use only what `fetch` has stored.")] = False,
    runner: RunnerOption = "auto",
    jobs: Annotated[int | None, Option(min=1, help="Parallel compile jobs. Default: what fits in memory.")] = None,
    targets: Annotated[list[str] | None, Option("--target", help="Build only this target of the recipe.")] = None,
    summary: Annotated[Path | None, Option(help="Append the results to this file, as Markdown.")] = None,
    as_json: JsonFlag = False,
    debug: DebugFlag = False,
) -> None:
    """Build recipes, and prove what they make."""
    results_key = "plans" if dry_run else "builds"
    with run_command(as_json, debug, {results_key: []}) as console:
        from ortbuild.recipe import chosen_recipes, load_recipe

        if not recipes and not dry_run and is_in_ortbuild_checkout():
            problem = "./recipes holds the shipped recipes, and building all of them takes many hours."
            raise BadInput(problem, "Name one from `ortbuild list`, as in `ortbuild build cpu-wheel`.")

        options = BuildOptions(
            out=out,
            locked=locked,
            offline=offline,
            jobs=jobs,
            runner=runner,
            targets=tuple(targets or ()),
        )
        outputs: list[Output] = []
        files_by_name: dict[str, Path] = {}
        for name in chosen_recipes(recipes):
            with console.catching_errors(recipe=name):
                recipe = load_recipe(name, settings or ())
                _claim_output_folder(recipe, files_by_name)
                if dry_run:
                    _preview_recipe(console, recipe, options)
                    continue
                for output in _build_recipe(console, recipe, options):
                    outputs.append(output)
                    _show_output(console, output)

        if not dry_run:
            _conclude(console, outputs, out, summary, as_json=as_json)


def _claim_output_folder(recipe: "Recipe", files_by_name: dict[str, Path]) -> None:
    """Refuse a second recipe file of the same name, since the name decides the output folder."""
    first_file = files_by_name.setdefault(recipe.name, recipe.file)
    if not first_file.samefile(recipe.file):
        raise BadInput(
            f"{recipe.file} and {first_file} would share an output folder.",
            "Rename one, or build them with different --out.",
        )


def _preview_recipe(console: Console, recipe: "Recipe", options: BuildOptions) -> None:
    from ortbuild.pipeline.preview import previews

    for preview in previews(recipe, options):
        console.json_output["plans"].append(preview)
        pythons = ", ".join(preview["python"])
        console.print(f"{preview['recipe']} for {preview['target']}, Python {pythons}, into {preview['folder']}")
        console.print_lines(f"  {number}. {step}" for number, step in enumerate(preview["steps"], start=1))
        console.print_lines(f"  $ {command}" for command in preview["commands"])
        console.print_lines(f"  not resolved yet: {unresolved}" for unresolved in preview["unresolved"])
        console.print_lines(f"  missing prerequisite: {lack['message']} {lack['fix']}" for lack in preview["lacks"])


def _build_recipe(console: Console, recipe: "Recipe", options: BuildOptions) -> Iterator[Output]:
    """Yield each target's output as soon as it is ready. A target that fails does not stop the others."""
    from ortbuild.pipeline.recipes import build_targets

    return build_targets(recipe, options, lambda target: console.catching_errors(recipe=recipe.name, target=target))


def _show_output(console: Console, output: Output) -> None:
    from ortbuild.output.manifest import manifest_of

    console.json_output["builds"].append({**manifest_of(output), "folder": output.folder})
    console.print_lines(move_lines(output.built_from.get("moved_pins", ())))
    console.print_report(output.report)


def _conclude(console: Console, outputs: Sequence[Output], out: Path, summary: Path | None, *, as_json: bool) -> None:
    """Write the overview and the summary of all targets, show the artifacts, and end with what is not proven."""
    from ortbuild.output.report.overview import write_overview
    from ortbuild.output.report.summary import failure_summary, output_summary
    from ortbuild.output.report.unproven import closing_lines

    page = write_overview(out, outputs, console.failures)
    if outputs or len(console.failures) > 1:
        console.print_lines(["", *artifact_table(outputs, console.failures), *usage_lines(outputs), ""])
    if len(outputs) == 1 and not console.failures:
        page = outputs[0].folder / REPORT_PAGE
    if page:
        console.print(f"Report: {page}")
    if summary:
        with summary.open("a", encoding="utf-8") as stream:
            stream.writelines(map(output_summary, outputs))
            stream.writelines(map(failure_summary, console.failures))

    lines = [line for output in outputs for line in closing_lines(output)]
    console.print_lines(lines)
    if lines and as_json:
        log.warning("%s", "\n".join(lines))
