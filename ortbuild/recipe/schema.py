"""The JSON Schema of a recipe file, as an editor reads the file: before merging, and with YAML's own types."""

from typing import Any

from ortbuild.recipe.model import Recipe
from ortbuild.targets import target_names

_ANNOTATIONS = ("description", "default")


def recipe_schema() -> dict[str, Any]:
    schema = Recipe.model_json_schema()
    definitions = {name: _as_written(model) for name, model in schema.pop("$defs").items()}
    by_name = {"type": "string", "examples": target_names()}
    definitions["TargetSettings"] = {"anyOf": [by_name, definitions["TargetSettings"]]}
    for name in ("Copy", "Image", "JetPackFiles"):
        definitions[name] = {"anyOf": [{"type": "string"}, definitions[name]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_as_written(schema), "$defs": definitions}


def _as_written(model: dict[str, Any]) -> dict[str, Any]:
    """Any key may be inherited, and null resets it."""
    properties = {
        name: {key: field[key] for key in _ANNOTATIONS if key in field} | {"anyOf": [*_forms(field), {"type": "null"}]}
        for name, field in model["properties"].items()
    }
    return {key: value for key, value in model.items() if key != "required"} | {"properties": properties}


def _forms(field: dict[str, Any]) -> list[dict[str, Any]]:
    bare = {key: value for key, value in field.items() if key not in (*_ANNOTATIONS, "title", "format")}
    kind = bare.get("type")
    if "anyOf" in bare:
        return [form for choice in bare["anyOf"] if choice.get("type") != "null" for form in _forms(choice)]
    if kind == "array":  # one value may stand for a list
        items = _forms(bare["items"])
        return [{"type": "array", "items": {"anyOf": items}}, *items]
    if kind == "object" and isinstance(values := bare.get("additionalProperties"), dict):
        forms = [*_forms(values), {"type": "null"}]
        # Only `verify.inputs` maps to lists, and its names may be left out.
        return [bare | {"additionalProperties": {"anyOf": forms}}, *(forms if values.get("type") == "array" else [])]
    if kind == "string" and "enum" in bare:
        spellings = ("".join(f"[{c.lower()}{c.upper()}]" for c in word) for word in bare["enum"])
        return [bare, {"type": "string", "pattern": f"^({'|'.join(spellings)})$"}]
    if kind == "string":  # an editor reads 3.11 as a number and ON as true
        return [bare | {"type": ["string", "number", "boolean"]}]
    if kind in ("integer", "number") and "const" not in bare:  # such as 16K and 1e-3
        return [bare, {"type": "string", "pattern": r"^(sm_)?\d"}]
    return [bare]
