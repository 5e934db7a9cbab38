"""`ortbuild cache`."""

from enum import Enum
from typing import Annotated

from typer import Argument, Option

from ortbuild.cli.console import run_command
from ortbuild.cli.options import DebugFlag, JsonFlag
from ortbuild.errors import BadInput
from ortbuild.progress import size_text

_DEFAULT_DAYS_TO_KEEP = 30


class Action(str, Enum):
    show = "show"
    prune = "prune"
    clear = "clear"


def cache(
    action: Annotated[
        Action, Argument(help="prune removes what is old; clear, all that ortbuild wrote.")
    ] = Action.show,
    older_than: Annotated[
        float | None,
        Option(min=0, metavar="DAYS", help=f"Prune what was not used for this long. Default: {_DEFAULT_DAYS_TO_KEEP}."),
    ] = None,
    as_json: JsonFlag = False,
    debug: DebugFlag = False,
) -> None:
    """Show the cache's size, or prune it."""
    with run_command(as_json, debug) as console:
        from ortbuild.files import name_some
        from ortbuild.store import Store
        from ortbuild.store.areas import AREAS

        if older_than is not None and action != Action.prune:
            raise BadInput("--older-than goes with prune.", f"Run `ortbuild cache prune --older-than {older_than:g}`.")

        store = Store()
        store.recover_outputs()
        freed = 0
        if action != Action.show:
            freed = store.prune(_days_to_keep(action, older_than))
            console.print(f"Freed {size_text(freed)}")

        area_sizes = store.sizes()
        total_size = sum(area_sizes.values())
        console.json_output.update(path=store.root, size=total_size, areas=area_sizes, freed=freed)

        rows = []
        for area, size in area_sizes.items():
            rows.append([area, size_text(size), AREAS[area].description])
        console.print(f"{store.root}: {size_text(total_size)}")
        console.print_table(rows)

        foreign_paths = store.foreign_paths()
        console.json_output["kept"] = foreign_paths
        if foreign_paths:
            console.print(f"Not written by ortbuild, so not counted and never removed: {name_some(foreign_paths)}")


def _days_to_keep(action: Action, older_than: float | None) -> float:
    if action == Action.clear:
        return 0
    if older_than is None:
        return _DEFAULT_DAYS_TO_KEEP
    return older_than
