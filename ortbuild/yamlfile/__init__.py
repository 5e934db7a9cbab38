"""Read YAML files into strict models. Text stays as it was typed, and every error names its `file:line`."""

from ortbuild.yamlfile.document import Document, Text, Value, origin_of
from ortbuild.yamlfile.models import Lowered, OneOrMany, StrictModel, as_list
from ortbuild.yamlfile.parser import parse, read, recording_reads
from ortbuild.yamlfile.validation import ListItemError, suggestion, validate

__all__ = [
    "Document",
    "ListItemError",
    "Lowered",
    "OneOrMany",
    "StrictModel",
    "Text",
    "Value",
    "as_list",
    "origin_of",
    "parse",
    "read",
    "recording_reads",
    "suggestion",
    "validate",
]
