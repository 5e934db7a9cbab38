"""Finding a vendor's SDK on the machine that compiles, and checking that it suits the target."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.recipe import Source
from ortbuild.targets import Target, major_version

Problems = Iterator[MissingPrerequisiteError]


@dataclass(frozen=True)
class Sdk:
    """How to tell the build where an SDK is. A missing SDK has placeholders, so that a dry run can show its flags."""

    arguments: tuple[str, ...] = ()
    """Arguments for build.sh."""
    definitions: dict[str, str] = field(default_factory=dict)
    """CMake definitions, which both drivers use."""
    wheel_arguments: tuple[str, ...] = ()
    """Arguments for setup.py. build.sh passes them by itself."""
    problems: tuple[MissingPrerequisiteError, ...] = ()


@dataclass(frozen=True)
class SdkPackages:
    """Where an SDK is published, for `sdks: fetched`. Folders are relative to the unpacked packages."""

    home: str = ""
    """The folder that the provider's `home_variables` are set to."""
    conda: tuple[str, ...] = ()
    wheel: str | None = None
    libraries: tuple[str, ...] = ()
    """The folders from which a repair takes the libraries that the target does not have."""


@dataclass(frozen=True)
class PackageRequest:
    """The build for which an SDK is fetched, with what its source tree demands."""

    target: Target
    ort_version: str
    oldest_openvino: str
    may_link: Callable[[str], bool]
    """Returns whether the build may link a CMake target, such as CUDA::cudart."""


@dataclass(frozen=True)
class SdkQuery:
    """The build for which an SDK is wanted."""

    target: Target
    source: Source
    gcc: int | None = None
    """The compiler's major version, if it is GCC."""
    ort_version: str | None = None
    tensorrt_names: frozenset[str] = frozenset()
    """The macros and libraries of TensorRT that the tree's CMake code names. It is empty until the tree is here."""

    def homes(self, *, option: str | None = None, variables: Iterable[str], default: list[Path]) -> list[Path]:
        """Return the folders in which to look for an SDK: the one that the user chose, or else `default`.

        The user chooses with build.sh's `option` in `args`, or with a variable in `defines` or in the environment.
        """
        words = []
        for argument in self.source.args:
            words += argument.split("=", 1)
        for word, value in pairwise(words):
            if word == option and value:
                return [Path(value)]

        settings = os.environ | self.source.defines
        for variable in variables:
            if settings.get(variable):
                return [Path(settings[variable])]
        return default


class InstalledSdk(NamedTuple):
    """An SDK that was found by one of its headers."""

    home: Path
    header: Path


def find_installation(homes: Iterable[Path], header_name: str) -> InstalledSdk | None:
    """Return the first of the homes that has this header."""
    for home in homes:
        # A Linux distribution keeps the headers apart from the libraries.
        prefix = Path("/usr") if home.is_relative_to("/usr/lib") else home
        include_folders = [prefix / "include", *prefix.glob("include/*-linux-gnu"), *prefix.glob("targets/*/include")]
        for folder in include_folders:
            header = folder / header_name
            if header.is_file():
                return InstalledSdk(home, header)
    return None


def read_macro(header: Path, *names: str) -> int | None:
    """Return the value of the first of these macros that the header defines as a number."""
    text = header.read_text(encoding="utf-8", errors="replace")
    for name in names:
        definition = re.search(rf"#\s*define\s+{name}\s+(?P<value>\d+)", text)
        if definition:
            return int(definition["value"])
    return None


def version_problems(product: str, sdk: InstalledSdk, major: int | None, target_version: str | None) -> Problems:
    """Yield a problem if the SDK, which has the version `major`, and the target are known to differ in that."""
    if not major or not target_version:
        return
    target_major = major_version(target_version)
    if major != target_major:
        versions = f"{sdk.home} has {product} {major}, and the target has {product} {target_version}"
        fix = f"Point {product.upper()}_HOME at {product} {target_major}, or build in an image that has it."
        yield MissingPrerequisiteError(f"{versions}: a build would not load there.", fix)


def not_found(what: str, *, variable: str, image: str, fetchable: bool = True) -> MissingPrerequisiteError:
    """Return the error for a missing part of an SDK, with the ways to get it."""
    fix = f"Install it and set {variable}, or use `--set image={image}`"
    if fetchable:
        fix += " or `--set runtime.source.sdks=fetched`"
    return MissingPrerequisiteError(f"{what} was not found.", f"{fix}.")
