"""Finding recipe files."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.catalog import RECIPE_SUFFIXES, SHIPPED, recipes_in
from ortbuild.errors import BadInput


def find_recipe(name: str | Path) -> Path:
    """A path, or a name in ./recipes, then among the shipped recipes."""
    if Path(name).is_file():
        return Path(name)
    return _by_name(str(name), [Path("recipes"), SHIPPED], None, "")


def find_base(name: yamlfile.Text, child: Path) -> Path:
    """What `extends` names: beside the file, then among the shipped recipes, never the file itself."""
    written = name.strip().replace("\\", "/")
    for suffix in ("", *RECIPE_SUFFIXES):
        file = child.parent / f"{written}{suffix}"
        if file.is_file() and not file.samefile(child):
            return file
    return _by_name(written, [child.parent, SHIPPED], child, f"{name.origin}: ")


def _by_name(name: str, folders: Sequence[Path], skipped: Path | None, where: str) -> Path:
    stem = name[: -len(Path(name).suffix)] if Path(name).suffix.lower() in RECIPE_SUFFIXES else name
    known = [
        file for folder in folders for file in recipes_in(folder).values() if not (skipped and file.samefile(skipped))
    ]
    for file in known:
        if file.stem.lower() == stem.lower():
            return file
    names = sorted({file.stem for file in known})
    raise BadInput(f"{where}no recipe or file is named `{name}`.", yamlfile.suggestion(Path(stem).name, names))
