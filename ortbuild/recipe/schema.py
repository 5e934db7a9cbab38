"""The JSON Schema of a recipe file, for editors.

pydantic's schema describes a recipe after merging and validation. An editor sees one file before that, and gives its
scalars YAML's own types. So this module loosens the schema to accept every form that may be written.
"""

from itertools import chain
from typing import Any

from ortbuild.recipe.model import Recipe
from ortbuild.targets import target_names

Schema = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_MODELS_WITH_A_SHORT_FORM = ("Copy", "Image", "JetPackFiles")
_DOCUMENTATION_KEYWORDS = ("description", "default")
_UNUSED_KEYWORDS = ("title", "format")
# An editor reads numbers such as 16K, 1e-3 and sm_87 as text.
_NUMBER_AS_TEXT_PATTERN = r"^(sm_)?\d"


def recipe_schema() -> Schema:
    schema = Recipe.model_json_schema()
    definitions = {name: _loosen_model(model) for name, model in schema.pop("$defs").items()}

    # Text may be written in place of these mappings.
    target_name = {"type": "string", "examples": target_names()}
    definitions["TargetSettings"] = {"anyOf": [target_name, definitions["TargetSettings"]]}
    for name in _MODELS_WITH_A_SHORT_FORM:
        definitions[name] = {"anyOf": [{"type": "string"}, definitions[name]]}

    return {"$schema": _DIALECT, **_loosen_model(schema), "$defs": definitions}


def _loosen_model(model: Schema) -> Schema:
    loosened = _without(model, "required")  # any key may be inherited from another recipe
    loosened["properties"] = {name: _loosen_field(field) for name, field in model["properties"].items()}
    return loosened


def _loosen_field(field: Schema) -> Schema:
    loosened = {keyword: field[keyword] for keyword in _DOCUMENTATION_KEYWORDS if keyword in field}
    loosened["anyOf"] = [*_written_forms(field), {"type": "null"}]  # null resets an inherited key
    return loosened


def _written_forms(field: Schema) -> list[Schema]:
    """Return a schema for each way in which the field's value may be written."""
    schema = _without(field, *_DOCUMENTATION_KEYWORDS, *_UNUSED_KEYWORDS)
    if "anyOf" in schema:
        choices = [choice for choice in schema["anyOf"] if choice.get("type") != "null"]
        return list(chain.from_iterable(map(_written_forms, choices)))

    match schema.get("type"):
        case "array":
            item_forms = _written_forms(schema["items"])
            return [{"type": "array", "items": {"anyOf": item_forms}}, *item_forms]  # one value may stand for a list
        case "object":
            return _mapping_forms(schema)
        case "string":
            return _text_forms(schema)
        case "integer" | "number" if "const" not in schema:
            return [schema, {"type": "string", "pattern": _NUMBER_AS_TEXT_PATTERN}]
    return [schema]


def _mapping_forms(schema: Schema) -> list[Schema]:
    value_schema = schema.get("additionalProperties")
    if not isinstance(value_schema, dict):
        return [schema]

    value_forms = [*_written_forms(value_schema), {"type": "null"}]
    mapping_form = schema | {"additionalProperties": {"anyOf": value_forms}}
    if value_schema.get("type") == "array":
        # Only `verify.inputs` maps to lists, and its names may be left out.
        return [mapping_form, *value_forms]
    return [mapping_form]


def _text_forms(schema: Schema) -> list[Schema]:
    if "enum" not in schema:
        # An editor reads 3.11 as a number, and ON as true.
        return [schema | {"type": ["string", "number", "boolean"]}]

    alternatives = "|".join(_any_case_pattern(word) for word in schema["enum"])
    return [schema, {"type": "string", "pattern": f"^({alternatives})$"}]


def _any_case_pattern(word: str) -> str:
    """Turn `sdk` into `[sS][dD][kK]`, since a pattern in a JSON Schema cannot ignore case."""
    return "".join(f"[{letter.lower()}{letter.upper()}]" for letter in word)


def _without(schema: Schema, *keywords: str) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}
