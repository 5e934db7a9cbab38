"""Parse YAML into dicts, lists and `Text`. No scalar is converted, so `3.10` and `ON` stay as they were typed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import yaml

from ortbuild.errors import BadInput
from ortbuild.yamlfile.document import Document, Text, Value

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000
MAX_DEPTH = 32
MAX_CHARACTERS = 1_000_000
"""The limit on all keys and values together, where each alias counts as the text that it stands for."""

_NULL_SPELLINGS = {"", "~", "null", "Null", "NULL"}
_MERGE_KEY = "<<"

_recorded_reads: ContextVar[list[Path] | None] = ContextVar("recorded_reads", default=None)


@contextmanager
def recording_reads() -> Iterator[list[Path]]:
    """Yield a list that collects every file that `read` opens in this block: recipes, their bases and targets."""
    files: list[Path] = []
    token = _recorded_reads.set(files)
    try:
        yield files
    finally:
        _recorded_reads.reset(token)


def read(path: Path) -> Document:
    """Read a YAML file that has a mapping at its top level."""
    recorded_files = _recorded_reads.get()
    if recorded_files is not None:
        recorded_files.append(path.absolute())

    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(content) > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES:,} bytes.", "Check that this is the right file.")

    document = parse(content, name=str(path), folder=path.absolute().parent)
    if not isinstance(document, dict):
        raise BadInput(f"{path}:1: expected `key: value` lines.", "`ortbuild init` writes an example.")
    return document


def parse(content: bytes | str, name: str, folder: Path, *, line_numbers: bool = True) -> Value:
    """Parse one YAML document.

    `name` is what messages call the content, and `folder` is where its relative paths start.
    """
    converter = _NodeConverter(name, folder, line_numbers)
    try:
        nodes = yaml.compose_all(content, yaml.BaseLoader)
        values = [converter.convert(node, depth=0) for node in nodes]
    except yaml.MarkedYAMLError as error:
        origin = converter.origin(error.problem_mark)
        raise BadInput(f"{origin}: not valid YAML: {error.problem}.", _syntax_advice(error)) from error
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise BadInput(f"{name}: not readable as text: {reason}.", "Save the file as UTF-8.") from error
    except RecursionError:
        raise _too_complex_error(name) from None

    documents = [value for value in values if value is not None]
    if len(documents) > 1:
        raise BadInput(f"{name}: holds {len(documents)} YAML documents.", "Put each one in a file of its own.")
    return documents[0] if documents else None


@dataclass
class _NodeConverter:
    """Converts PyYAML's nodes to values. It counts them, because aliases can make a small file expand without end."""

    name: str
    folder: Path
    line_numbers: bool
    value_count: int = 0
    character_count: int = 0

    def origin(self, mark: yaml.Mark | None) -> str:
        if self.line_numbers and mark:
            return f"{self.name}:{mark.line + 1}"
        return self.name

    def convert(self, node: yaml.Node, depth: int) -> Value:
        value = self._convert_as_written(node, depth)
        return None if _is_null(node) else value

    def _convert_as_written(self, node: yaml.Node, depth: int) -> Value:
        """Convert a node, and take `null` and `~` for text. In a list or as a key, they have nothing to reset."""
        self._count(node, depth)
        if isinstance(node, yaml.ScalarNode):
            return Text.at(node.value, self.origin(node.start_mark), self.folder)
        if isinstance(node, yaml.SequenceNode):
            items = [self._convert_as_written(child, depth + 1) for child in node.value]
            return [item for item, child in zip(items, node.value, strict=True) if not _is_blank(child)]
        return self._convert_mapping(node, depth)

    def _count(self, node: yaml.Node, depth: int) -> None:
        self.value_count += 1
        if self.value_count > MAX_VALUES or depth > MAX_DEPTH:
            raise _too_complex_error(self.origin(node.start_mark))

        if isinstance(node, yaml.ScalarNode):
            self.character_count += len(node.value)
        if self.character_count > MAX_CHARACTERS:
            raise BadInput(
                f"{self.origin(node.start_mark)}: more than {MAX_CHARACTERS:,} characters once aliases are expanded.",
                "Look for aliases that repeat a long value.",
            )

    def _convert_mapping(self, node: yaml.Node, depth: int) -> Document:
        inherited: Document = {}
        written: Document = {}
        for key_node, value_node in node.value:
            key = self._convert_as_written(key_node, depth + 1)
            value = self.convert(value_node, depth + 1)
            if not isinstance(key, Text) or _is_blank(key_node):
                raise BadInput(f"{self.origin(key_node.start_mark)}: a key must be a word.", "Write `key: value`.")
            if key in written:
                raise BadInput(f"{key.origin}: `{key}` is given twice.", "Keep one of the two.")

            if key == _MERGE_KEY:
                inherited.update(_merged_mappings(value, key.origin))
            else:
                written[key] = value
        return inherited | written


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None and node.value in _NULL_SPELLINGS


def _is_blank(node: yaml.Node) -> bool:
    """Return whether nothing at all was written, as after a lone `-`."""
    return _is_null(node) and not node.value


def _merged_mappings(value: Value, origin: str) -> Document:
    """Return the keys that `<<` brings in. If it names several mappings, the first that has a key wins."""
    mappings = value if isinstance(value, list) else [value]
    merged: Document = {}
    for mapping in mappings:
        if not isinstance(mapping, dict):
            raise BadInput(f"{origin}: `<<` merges mappings only.", "Write `<<: *name` or `<<: [*first, *second]`.")
        for key, item in mapping.items():
            merged.setdefault(key, item)
    return merged


def _syntax_advice(error: yaml.MarkedYAMLError) -> str:
    buffer = error.problem_mark.buffer if error.problem_mark else None
    text = buffer or ""
    if "\N{NO-BREAK SPACE}" in text or "```" in text:
        return "Text from a web page may bring no-break spaces or ``` lines. Use plain spaces, and remove those lines."
    return "Indent with spaces, not tabs, and put single quotes around text that has `: `, `*` or a backslash."


def _too_complex_error(origin: str) -> BadInput:
    return BadInput(
        f"{origin}: more than {MAX_VALUES:,} values or {MAX_DEPTH} levels.",
        "Look for aliases that repeat or contain one another.",
    )
