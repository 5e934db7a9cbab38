"""List the recipe files that exist.

This module uses only the standard library, because nox lists its sessions with it before anything is installed.
"""

from pathlib import Path

RECIPE_SUFFIXES = (".yaml", ".yml")

_PACKAGE_FOLDER = Path(__file__).resolve().parent
_SHIPPED_IN_A_WHEEL = _PACKAGE_FOLDER / "shipped" / "recipes"
_SHIPPED_IN_A_CHECKOUT = _PACKAGE_FOLDER.parent / "recipes"

SHIPPED = _SHIPPED_IN_A_WHEEL if _SHIPPED_IN_A_WHEEL.is_dir() else _SHIPPED_IN_A_CHECKOUT
"""The folder of the recipes that come with ortbuild."""
LOCAL_RECIPES = Path("recipes")
"""The folder of the user's own recipes, relative to the working directory."""


def is_in_ortbuild_checkout() -> bool:
    """Whether ./recipes holds the shipped recipes, and not a user's."""
    return LOCAL_RECIPES.resolve() == SHIPPED


def yaml_files(*folders: Path) -> list[Path]:
    """Return the recipes and the shared bases of the folders, in that order."""
    visible_files = [file for folder in folders for file in sorted(folder.glob("[!.]*"))]
    return [file for file in visible_files if file.suffix.lower() in RECIPE_SUFFIXES and file.is_file()]


def is_shared_base(name: str | Path) -> bool:
    """Such a file is only there to be extended, and need not be a whole recipe."""
    return Path(name).name.startswith("_")


def recipes_in(*folders: Path) -> dict[str, Path]:
    """Return the recipe files of these folders, by name. The first folder that has a name wins."""
    recipes: dict[str, Path] = {}
    for file in yaml_files(*folders):
        if not is_shared_base(file):
            recipes.setdefault(file.stem, file)
    return recipes


def available_recipes() -> dict[str, Path]:
    """Return the user's recipes and the shipped ones, by name."""
    return recipes_in(LOCAL_RECIPES, SHIPPED)
