"""Find the wheels that are to be added to an index."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.output.manifest import MANIFEST


def find_wheels(sources: Sequence[Path], index: Path) -> list[Path]:
    """Return the files among `sources`, and the wheels in the folders among them, except for the index's own."""
    wheels = []
    for source in sources:
        if not source.exists():
            raise BadInput(f"There is no file or folder {source}.", "Name wheels, or the folders that hold them.")
        if source.is_dir():
            wheels.extend(_wheels_under(source, index))
        else:
            wheels.append(source)

    if not wheels:
        searched = ", ".join(str(source) for source in sources)
        raise BadInput(f"There are no wheels in {searched}.", "Run `ortbuild build` first.")
    return wheels


def _wheels_under(folder: Path, index: Path) -> list[Path]:
    wheels = []
    for wheel in sorted({*folder.rglob("*.whl"), *_wheels_of_linked_outputs(folder)}):
        # A hidden folder may be what a killed build left of its output, or what a build set aside.
        is_hidden = any(part.startswith(".") for part in wheel.relative_to(folder).parts)
        is_in_index = wheel.resolve().is_relative_to(index.resolve())
        if not is_hidden and not is_in_index:
            wheels.append(wheel)
    return wheels


def _wheels_of_linked_outputs(folder: Path) -> list[Path]:
    """The folder of a recipe or of a target may be a link to another disk, and `rglob` follows no link."""
    wheels: list[Path] = []
    for path in folder.rglob("*"):
        if path.is_symlink():
            for manifest in (*path.glob(MANIFEST), *path.glob(f"*/{MANIFEST}")):
                wheels += manifest.parent.glob("*.whl")
    return wheels
