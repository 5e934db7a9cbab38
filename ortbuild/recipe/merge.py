"""How a recipe, the recipes it extends and `--set` combine."""

from pathlib import Path

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.recipe.location import LOCATION_KINDS
from ortbuild.yamlfile import Document, Text, Value

# A hash, ref, subdir or overlay describes one location, and goes with it.
_LOCATION_KEYS = (*LOCATION_KINDS, "ref", "sha256", "subdir", "overlay")


def merge(base: Document, changes: Document, path: tuple[str, ...] = ()) -> Document:
    """Mappings merge, lists and scalars replace, and null resets."""
    displaced = _displaced(base, changes, path)
    merged = {key: value for key, value in base.items() if key not in displaced}
    for key, value in changes.items():
        # Popped, so that the key carries the line of the last file that set it.
        inherited = merged.pop(key, None)
        if not path and key == "target":
            value = _as_mapping(value)
        if not path and key == "image" and isinstance(value, str):
            value, inherited = {"name": value}, None  # another image's base and arguments do not carry over
        if (
            key == "target"
            and isinstance(inherited, list)
            and isinstance(value, dict)
            and not {"base", "os"} & set(value)
        ):
            # Overrides alone apply to each target of a list.
            merged[key] = [merge(each, value, (key,)) if isinstance(each, dict) else each for each in inherited]
        elif isinstance(value, dict):
            merged[key] = merge(inherited if isinstance(inherited, dict) else {}, value, (*path, key))
        elif value is not None:
            merged[key] = value
    return merged


def _as_mapping(target: Value) -> Value:
    if isinstance(target, list):
        return [_as_mapping(entry) for entry in target]
    return {"base": target} if isinstance(target, str) else target


def _displaced(base: Document, changes: Document, path: tuple[str, ...]) -> tuple[str, ...]:
    """Naming one alternative drops the inherited others."""
    alternatives: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    if path == ("runtime",):
        alternatives = dropped = ("pip", "source")
    elif path in (("runtime", "source"), ("bundle", "python")) or path[:-1] == ("runtime", "source", "dependencies"):
        alternatives, dropped = LOCATION_KINDS, _LOCATION_KEYS
    switches = any(changes.get(key) is not None and key not in base for key in alternatives)
    return dropped if switches and any(key in base for key in alternatives) else ()


def parse_setting(setting: str) -> Document:
    """`a.b=value` as the document `a: {b: value}`."""
    dotted, equals, written = setting.partition("=")
    keys = dotted.strip().split(".")
    if not equals or not all(keys):
        raise BadInput(f"--set {setting}: expected key=value.", "For example: --set wheel.name=acme-ort")
    if keys[:2] == ["session_options", "config"] or keys[:2] == ["verify", "inputs"]:
        keys[2:] = filter(None, [".".join(keys[2:])])  # these keys have dots of their own
    if keys[0] == "extends":
        raise BadInput("--set cannot change `extends`.", "Write a recipe that extends the other one.")
    origin, folder = f"--set {dotted}", Path.cwd()
    value = yamlfile.parse(written, origin, folder, numbered=False)
    for key in reversed(keys[1:]):
        value = {Text.at(key, origin, folder): value}
    return {Text.at(keys[0], origin, folder): value}
