"""YAML to frozen recipes."""

from collections.abc import Iterable
from pathlib import Path

from ortbuild import targets, yamlfile
from ortbuild.catalog import SHIPPED, available_recipes
from ortbuild.errors import BadInput
from ortbuild.recipe.bundle import Bundle
from ortbuild.recipe.location import Location
from ortbuild.recipe.lookup import find_base, find_recipe
from ortbuild.recipe.merge import merge, parse_setting
from ortbuild.recipe.model import Recipe
from ortbuild.recipe.origins import KeyOrigins
from ortbuild.recipe.proof import SessionSettings, VerifySettings
from ortbuild.recipe.runtime import Source

__all__ = [
    "SHIPPED",
    "Bundle",
    "KeyOrigins",
    "Location",
    "Recipe",
    "SessionSettings",
    "Source",
    "VerifySettings",
    "available_recipes",
    "load_recipe",
]


def load_recipe(recipe: str | Path, settings: Iterable[str] = ()) -> Recipe:
    """Load a recipe by path or name. `settings` are `a.b=value` overrides, as for `--set`."""
    file = find_recipe(recipe)
    try:
        with yamlfile.noting_files() as files:
            document = _with_bases(file, ())
            for setting in settings:
                document = merge(document, parse_setting(setting))
            loaded = yamlfile.validate(Recipe, document, str(file), "`ortbuild schema` describes every key.")
            machines = _targets(document, file)
    except OSError as error:
        raise BadInput(f"{file} names {error.filename}: {error.strerror}.", "Check that path.") from error
    return loaded.loaded_from(files, document, machines)


def _with_bases(file: Path, chain: tuple[Path, ...]) -> yamlfile.Document:
    document = yamlfile.read(file)
    base = document.pop("extends", None)
    if base is None:
        return merge({}, document)
    if not isinstance(base, yamlfile.Text):
        where = yamlfile.origin_of(base, [0], str(file))
        raise BadInput(f"{where}: `extends` takes one name.", "Let that recipe extend the next.")
    chain = (*chain, file.resolve())
    base_file = find_base(base, file)
    if base_file.resolve() in chain:
        circle = " -> ".join(path.name for path in (*chain, base_file))
        raise BadInput(f"{base.origin}: `extends` goes in a circle: {circle}.", "Remove one `extends`.")
    return merge(_with_bases(base_file, chain), document)


def _targets(document: yamlfile.Document, file: Path) -> tuple[targets.Target, ...]:
    written = document.get("target") or [{}]
    where = yamlfile.origin_of(document, ["target"], str(file))
    found = tuple(
        targets.resolve(entry if "os" in entry else {"base": "host"} | entry, where)
        for entry in (written if isinstance(written, list) else [written])
        if isinstance(entry, dict)
    )
    if len({target.name.lower() for target in found}) < len(found):
        raise BadInput(
            f"{where}: two targets have the same name, and would share an output folder.",
            "Give one of them its own `name`.",
        )
    return found
