"""`ortbuild index`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ortbuild.cli.console import command
from ortbuild.cli.options import Debug, Json


def index(
    sources: Annotated[
        list[Path] | None, Argument(metavar="[PATH]...", help="Wheels or folders. Default: dist.")
    ] = None,
    out: Annotated[Path, Option(help="The index's folder. Wheels that it has already stay in it.")] = Path("index"),
    by_target: Annotated[bool, Option("--by-target", help="An index for each target, in OUT/<target>.")] = False,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Write a static package index, for `pip install --index-url`."""
    with command(as_json, debug, indexes=[]) as console:
        from ortbuild.tools.index import find_wheels, update_index

        groups: dict[Path, list[Path]] = {}
        for wheel in find_wheels(sources or [Path("dist")], out):
            groups.setdefault(out / wheel.resolve().parent.name if by_target else out, []).append(wheel)
        for folder, wheels in groups.items():
            names = update_index(folder, wheels)
            console.document["indexes"].append({"folder": folder, "wheels": names})
            console.say(f"{len(names)} wheels: pip install --index-url {folder.absolute().as_uri()} NAME")
