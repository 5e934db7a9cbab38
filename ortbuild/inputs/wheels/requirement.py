"""One requirement of an app, as a recipe or a requirements file states it."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.inputs.network.urls import file_name_of, is_local, location_url, path_of
from ortbuild.inputs.wheels.requirement_lines import HASH_ALGORITHMS
from ortbuild.store import fingerprint

_NAME_BEFORE_URL = re.compile(r"[\w.-]+\s*(\[[^]]*\])?\s*@")
_BARE_WHEEL = re.compile(r"(?P<location>.+?\.whl([?#][^\s;]*)?)(?P<extras>\[[^]]*\])?\s*(?P<marker>;.*)?")

ONLY_WHEELS = (
    "A bundle is made of wheels: build one with `pip wheel`, and list its path. "
    "The app's own code needs no line, and `uv export --no-emit-project` writes none for it."
)


@dataclass(frozen=True)
class ListedRequirement:
    requirement: Requirement
    """A wheel that was given by its location has the form `NAME @ URL`."""
    origin: str
    """Its `file:line`, for messages."""
    written: str
    """Its text before any `${VARIABLE}` was replaced."""
    hashes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The digests that the package's file may have, by algorithm. If there are none, any file will do."""
    is_constraint: bool = False

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def file_name(self) -> str | None:
        """The name of the file, if the requirement gives a location."""
        return file_name_of(self.requirement.url) if self.requirement.url else None

    @property
    def local_file(self) -> Path | None:
        url = self.requirement.url
        return path_of(url) if url and is_local(url) else None

    def without_marker(self) -> str:
        unconditional = copy.copy(self.requirement)
        unconditional.marker = None
        return str(unconditional)

    def identity(self) -> str:
        """Return a text that changes with what is asked for, and is the same on every machine and in every folder."""
        portable = copy.copy(self.requirement)
        portable.url = self.file_name
        words = ["-c", str(portable)] if self.is_constraint else [str(portable)]

        if self.local_file and self.local_file.is_file():
            words.append(file_hash(self.local_file))
        elif self.file_name and not self.local_file:
            words.append(fingerprint(self.written.split()))  # the URL itself may hold this machine's login

        for algorithm, digests in sorted(self.hashes.items()):
            words += [f"{algorithm}:{digest}" for digest in sorted(digests)]
        return " ".join(words)

    def check_location(self) -> None:
        """Refuse a location that is not that of a wheel."""
        if self.file_name is None:
            return
        if not self.file_name.endswith(".whl"):
            raise BadInput(f"{self.origin}: `{self.written}` is not a wheel.", ONLY_WHEELS)
        if self.local_file and not self.local_file.is_file():
            raise BadInput(
                f"{self.origin}: there is no file {self.local_file}.",
                "The path may start from the working directory, or from the folder of the requirements file.",
            )


def parse_requirement(text: str, folder: Path) -> Requirement:
    """Parse a requirement or the location of a wheel, or raise ValueError. `folder` is that of the file that has it."""
    wheel = _BARE_WHEEL.fullmatch(text)
    if wheel and not _NAME_BEFORE_URL.match(text):
        url = location_url(wheel["location"], folders=[Path(), folder])
        name, _version, _build, _tags = parse_wheel_filename(file_name_of(url))
        return Requirement(f"{name}{wheel['extras'] or ''} @ {url} {wheel['marker'] or ''}")

    requirement = Requirement(text)
    if requirement.url:
        requirement.url = location_url(requirement.url, folders=[Path(), folder])
    return requirement


def hashes_in_url(url: str | None) -> dict[str, list[str]]:
    """Return the hashes in a fragment such as `#sha256=...`."""
    fragment = parse_qs(urlsplit(url or "").fragment.lower())
    return {algorithm: fragment[algorithm] for algorithm in HASH_ALGORITHMS if algorithm in fragment}
