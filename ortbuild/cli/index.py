"""`ortbuild index`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ortbuild.cli.console import run_command
from ortbuild.cli.options import DebugFlag, JsonFlag


def index(
    sources: Annotated[
        list[Path] | None,
        Argument(metavar="[PATH]...", help="Wheels or folders. Default: dist."),
    ] = None,
    out: Annotated[Path, Option(help="The index's folder. The wheels that are already in it stay.")] = Path("index"),
    by_target: Annotated[bool, Option("--by-target", help="Write an index for each target, in OUT/<target>.")] = False,
    as_json: JsonFlag = False,
    debug: DebugFlag = False,
) -> None:
    """Write a static package index, for `pip install --index-url`."""
    with run_command(as_json, debug, {"indexes": []}) as console:
        from ortbuild.store import Store
        from ortbuild.tools.index import find_wheels, update_index

        store = Store()
        store.recover_outputs()
        all_wheels = find_wheels(sources or [Path("dist")], out)
        wheels_by_folder = _group_by_index_folder(all_wheels, out, by_target=by_target)
        for folder, wheels in wheels_by_folder.items():
            wheel_names = update_index(store, folder, wheels)

            index_url = folder.absolute().as_uri()
            console.json_output["indexes"].append({"folder": folder, "wheels": wheel_names})
            console.print(f"{len(wheel_names)} wheels: pip install --index-url {index_url} NAME")


def _group_by_index_folder(wheels: Iterable[Path], out: Path, *, by_target: bool) -> dict[Path, list[Path]]:
    groups: dict[Path, list[Path]] = {}
    for wheel in wheels:
        folder = out
        if by_target:
            folder = out / _target_name(wheel)
        groups.setdefault(folder, []).append(wheel)
    return groups


def _target_name(wheel: Path) -> str:
    """A build writes to OUT/<recipe>/<target>. If that is a link, the link has the target's name."""
    if wheel.parent.is_symlink():
        return wheel.parent.name
    return wheel.resolve().parent.name
