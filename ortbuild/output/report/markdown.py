"""Build Markdown in which all text stays text."""

import re
from collections.abc import Sequence

_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>|&~$#!@]")


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table with a blank line after it, or nothing if there are no rows."""
    if not rows:
        return ""
    separator = "|---" * len(headings) + "|"
    lines = [_table_row(headings), separator]
    lines.extend(_table_row(row) for row in rows)
    return "\n".join(lines) + "\n\n"


def _table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(escape(cell) for cell in cells) + " |"


def escape(text: str) -> str:
    """Keep text from being read as Markdown, and from ending its line."""
    escaped = _MARKDOWN_SPECIAL_CHARACTER.sub(r"\\\g<0>", text)
    return escaped.replace("\n", "<br>")
