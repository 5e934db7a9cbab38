"""Write the pages of an index, and tell them from pages that someone else wrote or edited."""

import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from urllib.parse import quote

from ortbuild.binary.archives.wheel import read_headers
from ortbuild.files import file_hash, write_atomically

PAGE_NAME = "index.html"

_PAGE_START = (
    '<!DOCTYPE html>\n<html><head><meta charset="utf-8"><meta name="pypi:repository-version" content="1.0">'
    '<meta name="generator" content="ortbuild"><title>Wheels</title></head><body>\n'
)
_PAGE_END = "</body></html>\n"
_LINK_LINE = (
    r'<a href="[^"/]+(/|#sha256=\w+)"( data-core-metadata="[^"]+")?( data-requires-python="[^"]+")?>[^<]+</a><br>\n'
)
_OUR_PAGE = re.compile(f"{re.escape(_PAGE_START)}({_LINK_LINE})*{re.escape(_PAGE_END)}")


def is_our_page(page: Path) -> bool:
    """Return whether the file has nothing but what `write_front_page` and `write_project_page` write."""
    if not page.is_file():
        return False
    return _OUR_PAGE.fullmatch(page.read_text(encoding="utf-8", errors="replace")) is not None


def metadata_file(wheel: Path) -> Path:
    return wheel.with_name(f"{wheel.name}.metadata")


def write_front_page(index: Path, projects: Iterable[Path]) -> None:
    links = [f'<a href="{quote(project.name)}/">{escape(project.name)}</a>' for project in projects]
    _write_page(index, links)


def write_project_page(project: Path, wheels: Iterable[Path]) -> None:
    _write_page(project, [_wheel_link(wheel) for wheel in wheels])


def _wheel_link(wheel: Path) -> str:
    attributes = {"href": f"{quote(wheel.name)}#sha256={file_hash(wheel)}"}
    metadata = metadata_file(wheel)
    if metadata.exists():
        attributes["data-core-metadata"] = f"sha256={file_hash(metadata)}"
        requires_python = read_headers(metadata).get("Requires-Python")
        if requires_python:
            attributes["data-requires-python"] = requires_python

    attribute_text = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f"<a {attribute_text}>{escape(wheel.name)}</a>"


def _write_page(folder: Path, links: Iterable[str]) -> None:
    body = "".join(f"{link}<br>\n" for link in links)
    page = (folder / PAGE_NAME).resolve()  # a link stays a link
    write_atomically(page, _PAGE_START + body + _PAGE_END)
