"""The rules by which a recipe changes the one that it extends. `--set` follows them too."""

from typing import NamedTuple

from ortbuild.recipe.location import LOCATION_KINDS
from ortbuild.recipe.runtime import SDK_KINDS
from ortbuild.yamlfile import Document, Value

KeyPath = tuple[str, ...]
"""The keys that lead from the top of a recipe to a value."""


class _Choice(NamedTuple):
    """Keys of one mapping that exclude one another."""

    alternatives: tuple[str, ...]
    companions: tuple[str, ...] = ()
    """Keys that describe the chosen alternative, and are dropped with it."""


_MACHINE_KEYS = ("base", "os")
"""A target without these names no machine, and so changes each of the inherited ones."""
_RUNTIME_CHOICE = _Choice(alternatives=("pip", "source", "sdk"), companions=("pythons",))
_SDK_CHOICE = _Choice(alternatives=SDK_KINDS, companions=("sha256",))
_LOCATION_CHOICE = _Choice(alternatives=LOCATION_KINDS, companions=("ref", "sha256", "subdir", "overlay"))


def merge(base: Document, changes: Document, path: KeyPath = ()) -> Document:
    """Return `base` with `changes` applied. Mappings merge, lists and scalars replace, and null resets a key."""
    dropped_keys = _keys_to_drop(base, changes, path)
    merged = {key: value for key, value in base.items() if key not in dropped_keys}

    for key, change in changes.items():
        # The old key is removed, so that messages show the line of the last file that set it.
        inherited = merged.pop(key, None)
        value = _merge_value(inherited, change, (*path, key))
        if value is not None:
            merged[key] = value
    return merged


def _merge_value(inherited: Value, change: Value, path: KeyPath) -> Value:
    if path == ("image",) and isinstance(change, str):
        return {"name": change}  # the base and the arguments of another image are not inherited

    if path == ("target",):
        change = _expand_target_names(change)
        if isinstance(inherited, list) and isinstance(change, dict) and change.keys().isdisjoint(_MACHINE_KEYS):
            # An entry that is no mapping is left for validation to report.
            return [merge(entry, change, path) if isinstance(entry, dict) else entry for entry in inherited]

    if not isinstance(change, dict):
        return change
    if not isinstance(inherited, dict):
        inherited = {}
    return merge(inherited, change, path)


def _expand_target_names(target: Value) -> Value:
    """Replace each bare name, such as `rpi4`, with the mapping `{base: rpi4}`."""
    if isinstance(target, list):
        return [_expand_target_names(entry) for entry in target]
    if isinstance(target, str):
        return {"base": target}
    return target


def _keys_to_drop(base: Document, changes: Document, path: KeyPath) -> tuple[str, ...]:
    """Return the inherited keys that must go because `changes` chooses another alternative."""
    choice = _choice_at(path)
    if choice is None:
        return ()

    inherited = {key for key in choice.alternatives if key in base}
    chosen = {key for key in choice.alternatives if changes.get(key) is not None}
    newly_chosen = chosen - inherited
    if inherited and newly_chosen:
        return choice.alternatives + choice.companions
    if choice is _RUNTIME_CHOICE and chosen:
        return choice.companions
    return ()


def _choice_at(path: KeyPath) -> _Choice | None:
    match path:
        case ("runtime",):
            return _RUNTIME_CHOICE
        case ("runtime", "sdk"):
            return _SDK_CHOICE
        case ("runtime", "source") | ("runtime", "source", "dependencies", _) | ("bundle", "python"):
            return _LOCATION_CHOICE
    return None
