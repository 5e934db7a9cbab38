"""The lines of a requirements file, in the format that pip's manual gives.

uv cannot read them for us: when it resolves, it ignores `--hash`, leaves `six==${VERSION}` as it is, and does not tell
which files it has read.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator
from optparse import OptionParser, Values  # like pip's, it takes a value that begins with a dash
from typing import NamedTuple, NoReturn

from ortbuild.errors import BadInput

_COMMENT = re.compile(r"(^|\s+)#.*")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_START_OF_OPTIONS = re.compile(r"(^| )-|$")
HASH_ALGORITHMS = ("sha256", "sha384", "sha512")

_FLAGS = ("--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes")
_OPTIONS_WITH_VALUES = (
    "--requirement -r",
    "--constraint -c",
    "--editable -e",
    "--index-url -i --pypi-url",
    "--extra-index-url",
    "--find-links -f",
    "--trusted-host",
    "--hash",
    "--no-binary",
    "--only-binary",
    "--all-releases",
    "--only-final",
    "--use-feature",
    "--config-settings -C",
)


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
    """For each option, by its long name, the list of its values, or whether the flag is given."""
    hashes: dict[str, list[str]]
    """The digests of its `--hash` options, by algorithm."""


class _Parser(OptionParser):
    def __init__(self) -> None:
        super().__init__(add_help_option=False)
        for flag in _FLAGS:
            self.add_option(flag, action="store_true")
        for spellings in _OPTIONS_WITH_VALUES:
            self.add_option(*spellings.split(), action="append", default=[])

    def error(self, msg: str) -> NoReturn:
        raise ValueError(msg)


def parse_lines(content: bytes, file_name: str) -> Iterator[Line]:
    for number, written in _logical_lines(_decode(content, file_name)):
        origin = f"{file_name}:{number}"
        expanded = _VARIABLE.sub(lambda variable: os.environ.get(variable[1]) or variable[0], written)
        # Only the options are split as by a shell, which would take the quotes out of a marker.
        start = next(_START_OF_OPTIONS.finditer(expanded)).start()
        try:
            options, _ = _Parser().parse_args(shlex.split(expanded[start:]))
            hashes = _by_algorithm(options.hash)
        except ValueError as error:
            raise BadInput(f"{origin}: {error}.", "Correct the line, so that pip can read it.") from None
        yield Line(origin, written, expanded, expanded[:start].strip(), options, hashes)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not empty, with the number that it starts on. A comment is never continued."""
    parts: list[str] = []
    for number, line in enumerate([*text.expandtabs(1).splitlines(), ""], start=1):
        if _COMMENT.match(line):
            line = ""
        parts.append(line.rstrip("\\"))
        if line.endswith("\\"):
            continue

        joined = _COMMENT.sub("", "".join(parts)).strip()
        if joined:
            yield number + 1 - len(parts), joined
        parts = []


def _by_algorithm(hashes: list[str]) -> dict[str, list[str]]:
    digests: dict[str, list[str]] = {}
    for text in hashes:
        algorithm, colon, digest = text.partition(":")
        if not colon or algorithm not in HASH_ALGORITHMS:
            raise ValueError(f"a hash is ALGORITHM:DIGEST. Allowed hash algorithms are {', '.join(HASH_ALGORITHMS)}")
        digests.setdefault(algorithm, []).append(digest)
    return digests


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
