"""Opens a lock of format 1. Only this module and the `older_*` ones that it calls know that format."""

from ortbuild import yamlfile
from ortbuild.inputs.pins import Pins
from ortbuild.pipeline.locks.lock import FORMAT_VERSION, HOW_TO_REPAIR, Lock, LockFile
from ortbuild.pipeline.locks.older_fingerprint import older_fingerprint
from ortbuild.pipeline.locks.older_pins import unmet_by_pins
from ortbuild.pipeline.locks.recipe_keys import key_fingerprints
from ortbuild.recipe import Recipe
from ortbuild.store import fingerprint

_DEFINES = "runtime.source.defines"
_KEYS_THAT_ENTRIES_HIDE = ("target", "runtime.sdk", "runtime.source.git")
"""If it is not known which keys were edited, these put in doubt every entry that does not show what it is for."""


class _Format1(yamlfile.StrictModel):
    format_version: int
    recipe: str
    recipe_keys: dict[str, str] | None = None
    """The first locks have neither these nor `requests`."""
    requests: dict[str, str] = {}
    inputs: dict[str, Pins]


def open_format_1(document: yamlfile.Document, recipe: Recipe) -> Lock:
    old = yamlfile.validate(_Format1, document, str(recipe.lock_path), HOW_TO_REPAIR)
    if old.recipe_keys is None:
        why_stale = _why_stale_without_keys(old, recipe)
        return Lock(old.inputs, old.requests, _KEYS_THAT_ENTRIES_HIDE if why_stale else (), why_stale)

    keys = dict(old.recipe_keys)
    if keys.get(_DEFINES) == _older_defines_fingerprint(recipe):
        keys[_DEFINES] = key_fingerprints(recipe)[_DEFINES]
    migrated = LockFile(
        format_version=FORMAT_VERSION,
        recipe=old.recipe if keys == old.recipe_keys else fingerprint(keys),
        recipe_keys=keys,
        requests=old.requests,
        inputs=old.inputs,
    )
    return migrated.compared_with(recipe)


def _why_stale_without_keys(old: _Format1, recipe: Recipe) -> str | None:
    if old.recipe != older_fingerprint(recipe):
        return "Its fingerprint changed."
    unmet = unmet_by_pins(recipe, old.inputs)
    return f"Its pins do not meet {unmet}." if unmet else None


def _older_defines_fingerprint(recipe: Recipe) -> str:
    """Format 1 took only three of CMake's words for false."""
    defines = recipe.runtime.source.defines if recipe.runtime.source else {}
    return fingerprint({name: value.upper() not in ("OFF", "0", "FALSE") for name, value in defines.items()})
