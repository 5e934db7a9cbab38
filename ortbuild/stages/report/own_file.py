"""Write a file among the user's. Its last line holds its checksum, so that an edited one is never replaced."""

import hashlib
import os
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import write_atomically
from ortbuild.stages.report.publish import check_writable


def is_own_page(file: Path) -> bool:
    if not file.is_file():
        return False
    content, _, last_line = file.read_text(encoding="utf-8", errors="replace").rstrip("\n").rpartition("\n")
    return last_line == _seal(content)


def check_page_replaceable(file: Path) -> None:
    check_writable(file.parent, "Name a file in another folder.")
    if os.path.lexists(file) and not is_own_page(file):
        raise BadInput(f"{file} is not ortbuild's, or has been edited.", "Move it, or name another file.")


def write_own_page(file: Path, page: str) -> None:
    check_page_replaceable(file)
    # Only ASCII and one kind of line end, so that the page reads back the same on every system.
    content = "\n".join(page.splitlines()).encode("ascii", "xmlcharrefreplace").decode()
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file.resolve(), f"{content}\n{_seal(content)}\n")


def _seal(content: str) -> str:
    return f"<!-- Written by ortbuild: {hashlib.sha256(content.encode()).hexdigest()} -->"
