"""The lines of a requirements file, as pip's own parser reads them.

uv cannot take its place: when it resolves, it ignores `--hash`, leaves `six==${VERSION}` as it is, and does not tell
which files it has read. pip has no public interface to its parser, so this is the only module that imports it.
"""

import io
import json
from collections.abc import Iterator
from contextlib import redirect_stderr
from optparse import Values
from typing import NamedTuple

from ortbuild.errors import BadInput
from ortbuild.process import last_lines


class Line(NamedTuple):
    """A line without its comment, joined with the lines that continue it."""

    origin: str
    """Its `file:line`, for messages."""
    written: str
    expanded: str
    """The same, with the value of each `${VARIABLE}` that is set."""
    requirement: str
    """What stands before its options. This may be empty."""
    options: Values


def parse_lines(content: bytes, file_name: str) -> Iterator[Line]:
    from pip._internal.req import req_file  # slow to import, and not installed in build containers

    split_options = req_file.get_line_parser(finder=None)
    text = _decode(content, file_name).expandtabs(1)
    numbered_lines = enumerate(text.splitlines(), start=1)
    written_lines = dict(req_file.ignore_comments(req_file.join_lines(numbered_lines)))

    for number, expanded in req_file.expand_env_variables(written_lines.items()):
        origin = f"{file_name}:{number}"
        try:
            with redirect_stderr(io.StringIO()):  # optparse prints a usage line before it raises
                requirement, options = split_options(expanded)
        except req_file.OptionParsingError as error:
            _, _, problem = last_lines(error.msg, count=1).rpartition("error: ")
            raise BadInput(f"{origin}: {problem.rstrip('.')}.", "Correct the line, so that pip can read it.") from None
        yield Line(origin, written_lines[number], expanded, requirement.strip(), options)


def _decode(content: bytes, file_name: str) -> str:
    encoding = json.detect_encoding(content)  # UTF-8, unless a byte order mark says otherwise
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        text_before = error.object[: error.start].decode(error.encoding)
        number = text_before.count("\n") + 1
        raise BadInput(
            f"{file_name}:{number}: this line is not valid {error.encoding.upper()}.",
            "Save the file as UTF-8.",
        ) from None
