"""Parse the `KEY=VALUE` of `--set` into a document that can be merged over a recipe."""

from pathlib import Path

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.yamlfile import Document, Text

# The keys of these mappings have dots of their own, as in `verify.inputs.model.onnx`.
_MAPPINGS_WITH_DOTTED_KEYS = ("session_options.config.", "verify.inputs.")


def parse_override(setting: str) -> Document:
    """Turn `a.b=value` into the document `a: {b: value}`. Paths in the value start from the working directory."""
    dotted_key, equals_sign, value_text = setting.partition("=")
    if not equals_sign or "" in dotted_key.strip().split("."):
        raise BadInput(f"--set {setting}: expected key=value.", "For example: --set wheel.name=acme-ort")

    top_key, *inner_keys = _split_key(dotted_key.strip())
    if top_key == "extends":
        raise BadInput("--set cannot change `extends`.", "Write a recipe that extends the other one.")

    origin = f"--set {dotted_key}"
    folder = Path.cwd()
    value = yamlfile.parse(value_text, origin, folder, line_numbers=False)
    for key in reversed(inner_keys):
        value = {Text.at(key, origin, folder): value}
    return {Text.at(top_key, origin, folder): value}


def _split_key(dotted_key: str) -> list[str]:
    for prefix in _MAPPINGS_WITH_DOTTED_KEYS:
        if dotted_key.startswith(prefix):
            return dotted_key.split(".", maxsplit=prefix.count("."))
    return dotted_key.split(".")
