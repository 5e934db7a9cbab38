"""The keys under `bundle`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from ortbuild.recipe import fields
from ortbuild.recipe.fields import ModuleName, any_case
from ortbuild.recipe.location import Location
from ortbuild.targets.profile import FileName
from ortbuild.yamlfile import Lowered, Many, Strict


class Entry(Strict):
    """Where the app starts: a script, or a function of a module."""

    script: Path | None = None
    module: str | None = None
    function: str | None = None
    folder: Path
    """Where the app's own modules are."""


def _entry(value: object) -> Entry:
    if found := re.fullmatch(r"([^\W\d]\w*(?:\.\w+)*):([^\W\d]\w*(?:\.\w+)*)", str(value).strip()):
        if found[1].endswith(".py"):
            raise ValueError(f"write either {found[1]}, or {found[1].removesuffix('.py')}:{found[2]}.")
        return Entry(module=found[1], function=found[2], folder=fields.folder_of(value))
    script = fields.existing_file(value)
    return Entry(script=script, folder=script.parent)


def _requirement(value: object) -> object:
    if not isinstance(value, str):
        return value
    if option := re.match(r"\s*(-r|--requirement)[ =]*", value):
        return fields.existing_file(fields.rewritten(value, value[option.end() :]))
    is_file = value.strip().lower().endswith((".txt", ".in", ".whl")) and "://" not in value
    return fields.existing_file(value) if is_file else fields.requirement(value)


class Copy(Strict):
    """A file, a folder or a pattern, and its place beside the entry script."""

    origin: fields.Paths = Field(alias="from")
    """Files, folders or patterns. A path alone stands for this key."""
    to: fields.InnerPath | None = None
    """Its new name; or, for several files or with a trailing slash, their folder."""


def _copy(value: object) -> object:
    return value if isinstance(value, dict) else {"from": value}


def _python(value: object) -> object:
    if isinstance(value, dict):
        return Location.model_validate(value)
    if str(value).strip().lower() not in ("bundled", "system"):
        raise ValueError(f"expected bundled, system or a location, not {value!r}. The version is the top `python`.")
    return str(value).strip().lower()


_TEXT = WithJsonSchema({"type": "string"})
Copies = Many[Annotated[Copy, BeforeValidator(_copy)]]


class Bundle(Strict):
    """An app that starts on a clean target machine."""

    name: FileName | None = None
    """The launcher's name, on Windows with `.exe`. Default: the recipe's."""
    entry: Annotated[Entry, BeforeValidator(_entry), _TEXT]
    """A script, or `package.module:function`. Modules beside it that it imports come along."""
    requirements: Many[Annotated[str | Path, BeforeValidator(_requirement), _TEXT]] = ()
    """Requirements, requirements files (`.txt`, `.in`, `-r FILE`) and local wheels."""
    files: Copies = ()
    """What goes beside the entry script, with the models: paths, or `{from, to}`."""
    python: Annotated[Literal["bundled", "system"] | Location, BeforeValidator(_python)] = "bundled"
    """Carry conda-forge's CPython, use the target's, or carry the one at a location. armv7 defaults to `system`."""
    extra_index: (
        Annotated[str, fields.matching(r"(https?|file)://[^\s@]+", "an index's address, with no login")] | None
    ) = None
    """For armv7: a package index with such wheels. Without it, NumPy, Pillow and PyYAML are Debian's."""
    engine: Annotated[Literal["portable", "pyinstaller"], Lowered] = "portable"
    """A folder that any machine can make for any target, or PyInstaller's."""
    format: Annotated[Literal["dir", "zip", "tar.gz", "onefile"], Lowered] = "dir"
    """`onefile` needs the pyinstaller engine."""
    telemetry: bool = False
    """False sets `ORT_DISABLE_TELEMETRY=1` for the app."""
    test: Many[str] | None = None
    """Arguments for a run of the launcher on the target, which must exit with 0."""
    hidden_imports: Many[ModuleName] = ()
    """Modules that the app imports in ways that cannot be seen in its code."""
    prune: bool = True
    """Leave out the test suites, headers, static libraries and unused native libraries of packages."""
    keep: Many[str] = ()
    """Patterns for files of packages that pruning must keep, such as `numpy/_core/include/*`."""
    execution_level: Annotated[
        Literal["asInvoker", "highestAvailable", "requireAdministrator"],
        any_case("asInvoker", "highestAvailable", "requireAdministrator"),
    ] = "asInvoker"
    """Windows: what the launcher asks of UAC."""
    manifest: fields.File | None = None
    """Windows: an application manifest of your own."""
    binaries: Copies = ()
    """Native libraries to put beside the entry script; their own libraries come from `lib_paths`."""
    runtime_tmpdir: str | None = None
    """onefile: where it unpacks itself."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.format == "onefile" and self.engine != "pyinstaller":
            raise ValueError("`format: onefile` needs `engine: pyinstaller`.")
        if self.runtime_tmpdir and self.format != "onefile":
            raise ValueError("`runtime_tmpdir` needs `format: onefile`.")
        if self.engine == "pyinstaller" and self.python == "system":
            raise ValueError("PyInstaller always carries a Python. Remove `python: system`.")
        if self.engine == "pyinstaller" and self.execution_level == "highestAvailable":
            raise ValueError("PyInstaller knows only asInvoker and requireAdministrator.")
        if self.manifest and self.execution_level != "asInvoker":
            raise ValueError("give `manifest` or `execution_level`, not both.")
        return self
