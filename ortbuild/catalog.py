"""The recipe files that exist. It needs only the standard library, since a bare nox lists its sessions with it."""

from pathlib import Path

RECIPE_SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = _PACKAGE / "shipped" / "recipes"
SHIPPED = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "recipes"


def recipes_in(*folders: Path) -> dict[str, Path]:
    """Recipe files by name. The first folder that has a name wins."""
    found: dict[str, Path] = {}
    for folder in folders:
        for file in sorted(folder.glob("[!.]*")):
            if file.suffix.lower() in RECIPE_SUFFIXES and file.is_file():
                found.setdefault(file.stem, file)
    return found


def available_recipes() -> dict[str, Path]:
    return recipes_in(Path("recipes"), SHIPPED)
