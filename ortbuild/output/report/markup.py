"""Build HTML elements. All text is escaped, unless it is marked as `Html`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

_STYLESHEET = Path(__file__).with_name("page.css")
_META_TAGS = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'


class Html(str):
    """Text that is already markup, and must not be escaped again."""


def tag(name: str, *children: str, **attributes: str) -> Html:
    """Return one element. Write `class_` for the attribute `class`."""
    opening = name
    for keyword, value in attributes.items():
        attribute = keyword.rstrip("_")
        opening += f' {attribute}="{escape(value)}"'

    content = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{opening}>{content}</{name}>\n")


def document(title: str, *content: str) -> str:
    """Return a whole page, with no script and nothing to load from elsewhere."""
    stylesheet = Html(_STYLESHEET.read_text(encoding="ascii"))
    head = tag("head", Html(_META_TAGS), tag("title", title), tag("style", stylesheet))
    body = tag("body", tag("h1", title), *content)
    return "<!DOCTYPE html>\n" + tag("html", head, body, lang="en")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    heading_row = _table_row("th", headings)
    body_rows = [_table_row("td", row) for row in rows]
    return tag("div", tag("table", heading_row, *body_rows), class_="table")


def _table_row(cell_tag: str, texts: Sequence[str]) -> Html:
    return tag("tr", *(tag(cell_tag, text) for text in texts))


def bar_chart(amounts: Mapping[str, float], format_amount: Callable[[float], str], full_width: float = 0) -> Html:
    """Return a row for each label, with its amount and a bar. `full_width`, or else the largest amount, fills a row."""
    largest = full_width or max(amounts.values(), default=0)
    cells = []
    for label, amount in amounts.items():
        fraction = amount / largest if largest else 0
        cells.append(tag("span", label))
        cells.append(tag("span", format_amount(amount)))
        cells.append(tag("i", style=f"width:{fraction:.1%}"))
    return tag("div", *cells, class_="bars")
