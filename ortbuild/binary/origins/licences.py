"""What the name of a licence stands for: its text, and whether it is the GPL."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import resources

from ortbuild.binary.origins.packages import Package

_WORD = re.compile(r"[\w.-]+")
_GNU_LICENCE = re.compile(r"(?P<family>[AL]?GPL)-?v?(?P<major>\d)(?P<minor>\.\d)?(-only|-or-later)?")
_FILE_OF_EXCEPTION = {"GCC-exception-3.1": "deprecated_GPL-3.0-with-GCC-exception"}
# SPDX marks the parts of a text that may vary or be missing.
_VARIABLE = re.compile(r"<<var;.*?original=(?P<original>.*?);match=.*?>>", re.DOTALL)
_MARK = re.compile(r"<<(begin|end)Optional.*?>>|insert GPL v3 text here")
# A list of classifiers has commas between the licences that one may choose from.
_BETWEEN_CHOICES = re.compile(r"\s+or\s+(?!later|any later|newer|\(at)|, (?!version)", re.IGNORECASE)
_GPL = re.compile(r"(?<![A-Za-z])A?GPL|(?<!Lesser )(?<!Library )General Public License", re.IGNORECASE)

_NO_TEXT = "No text came with these. See https://spdx.org/licenses/, or ask whoever supplied them."
_SEPARATOR = "=" * 100


def is_gpl(licence: str) -> bool:
    """Tell whether a licence leaves no choice but the GPL or the AGPL, with no exception for linking."""

    def binds(terms: str) -> bool:
        return any(_GPL.search(term) and "exception" not in term.lower() for term in terms.split(" AND "))

    return all(binds(choice) for choice in _BETWEEN_CHOICES.split(licence))


def standard_texts(licence: str | None) -> dict[str, str]:
    """Return the text of each licence that an SPDX expression or a Debian copyright file names, by its identifier."""
    identifiers = [_identifier(word) for word in _WORD.findall(licence or "")]
    if "LGPL-3.0" in identifiers:  # it only adds to the GPL
        identifiers.append("GPL-3.0")
    return {identifier: text for identifier in identifiers if (text := _standard_text(identifier))}


def _identifier(word: str) -> str:
    gnu = _GNU_LICENCE.fullmatch(word)
    return f"{gnu['family']}-{gnu['major']}{gnu['minor'] or '.0'}" if gnu else word


@cache
def _standard_text(identifier: str) -> str | None:
    name = f"{_FILE_OF_EXCEPTION.get(identifier, identifier)}.txt"
    # The list is searched, so that a file system which ignores case finds no more than another.
    file = next((file for file in (resources.files("spdx") / "data").iterdir() if file.name == name), None)
    if file is None:
        return None
    template = file.read_bytes().decode(errors="replace").replace("\r\n", "\n")
    return _MARK.sub("", _VARIABLE.sub(r"\g<original>", template))


def texts_of(package: Package) -> list[tuple[str, str]]:
    """Return each licence text of a package with a label: its own files, or else the standard ones."""
    texts = [(f"{package.name}: {file.name}", file.read_text("utf-8", errors="replace")) for file in package.notices]
    if package.needs_standard_texts:
        holder = f", Copyright {package.copyright}" if package.copyright else ""
        for identifier, text in standard_texts(package.license).items():
            texts.append((f"{package.name}: {identifier}{holder}", text))
    return texts or [(f"{package.name}: {package.license or 'licence not known'}", _NO_TEXT)]


def joined(labelled_texts: Iterable[tuple[str, str]]) -> str:
    """Return each text once, under a heading with all of its labels."""
    labels_of: dict[str, dict[str, None]] = {}
    for label, text in labelled_texts:
        labels_of.setdefault(text, {})[label] = None

    sections = []
    for text, labels in labels_of.items():
        heading = "\n".join([_SEPARATOR, *labels, _SEPARATOR])
        sections.append(f"{heading}\n{text.strip()}\n\n")
    return "".join(sections)
