"""A vendor's SDK on the machine that compiles: where it is, and whether it suits the target."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.recipe import Source
from ortbuild.targets import Target, numbers


@dataclass(frozen=True)
class Sdk:
    """Even one with problems has its flags, with placeholders, for a dry run."""

    arguments: tuple[str, ...] = ()
    """For build.sh."""
    definitions: dict[str, str] = field(default_factory=dict)
    """For both drivers."""
    problems: tuple[MissingPrerequisiteError, ...] = ()


@dataclass(frozen=True)
class SdkPackages:
    """Where an SDK is published, for `sdks: fetched`. Folders are relative to the unpacked packages."""

    home: str = ""
    """The folder that the provider's `home_variables` are set to."""
    conda: tuple[str, ...] = ()
    wheel: str | None = None
    libraries: tuple[str, ...] = ()
    """Folders from which the repair takes what the target lacks."""


@dataclass(frozen=True)
class SdkQuery:
    """What a build asks of an SDK."""

    target: Target
    source: Source
    gcc: int | None = None

    def named(self, argument: str, *variables: str) -> list[Path]:
        """The folder that the user chose: in `args`, in `defines` or in the environment, in that order."""
        words = [word for each in self.source.args for word in each.split("=", 1)]
        given = [words[place + 1] for place, word in enumerate(words[:-1]) if word == argument]
        settings: Mapping[str, str] = os.environ | self.source.defines
        return [Path(text) for text in (*given, *map(settings.get, variables)) if text][:1]


def find_header(homes: Iterable[Path], name: str) -> tuple[Path, Path] | None:
    """The first home that has it, and the header. A distribution keeps it apart from the libraries."""
    for home in homes:
        prefix = Path("/usr") if home.is_relative_to("/usr/lib") else home
        for folder in (prefix / "include", *prefix.glob("include/*-linux-gnu"), *prefix.glob("targets/*/include")):
            if (folder / name).is_file():
                return home, folder / name
    return None


def macro(header: Path, *names: str) -> int | None:
    """The first of these that the header defines as a number."""
    text = header.read_text(encoding="utf-8", errors="replace")
    found = (re.search(rf"#\s*define\s+{name}\s+(\d+)", text) for name in names)
    return next((int(each[1]) for each in found if each), None)


def other_major(
    what: str, home: Path, has: int | None, wanted: str | None, variable: str
) -> list[MissingPrerequisiteError]:
    if not (has and wanted) or has == numbers(wanted)[0]:
        return []
    message = f"{home} has {what} {has}, and the target has {what} {wanted}: a build would not load there."
    return [
        MissingPrerequisiteError(
            message, f"Point {variable} at {what} {numbers(wanted)[0]}, or build in an image that has it."
        )
    ]


def absent(what: str, variable: str, image: str, *, fetchable: bool = True) -> MissingPrerequisiteError:
    fetch = " or `--set runtime.source.sdks=fetched`" if fetchable else ""
    fix = f"Install it and set {variable}, or use `--set image={image}`{fetch}."
    return MissingPrerequisiteError(f"{what} was not found.", fix)
