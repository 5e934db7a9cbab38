"""The keys under `bundle`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from ortbuild.recipe import fields, paths
from ortbuild.recipe.location import Location
from ortbuild.targets.profile import FileName
from ortbuild.yamlfile import Lowered, OneOrMany, StrictModel, Text

_DOTTED_NAME = r"[^\W\d]\w*(?:\.\w+)*"
_MODULE_AND_FUNCTION = re.compile(rf"(?P<module>{_DOTTED_NAME}):(?P<function>{_DOTTED_NAME})")
_REQUIREMENTS_FILE_OPTION = re.compile(r"\s*(-r|--requirement)[ =]*")
# The usual names of files that list requirements, and that would also be valid names for packages.
_OTHER_REQUIREMENTS_FILE = re.compile(r"(.*/)?(requirements[\w-]*\.\w+|pyproject\.toml|pylock\.toml)")
_WRITTEN_AS_TEXT = WithJsonSchema({"type": "string"})


class Entry(StrictModel):
    """Where the app starts: a script, or a function of a module."""

    script: Path | None = None
    module: str | None = None
    function: str | None = None
    folder: Path
    """The folder that holds the app's own modules."""


class Copy(StrictModel):
    """Files to copy into the bundle, and their place beside the entry script."""

    origin: paths.FilesAndFolders = Field(alias="from")
    """Files, folders or patterns. A bare path is short for this key."""
    to: fields.InnerPath | None = None
    """The new name. With several files or a trailing slash, it is the folder to put them in."""


def _parse_entry(value: object) -> Entry:
    match = _MODULE_AND_FUNCTION.fullmatch(str(value).strip())
    if not match:
        script = paths.existing_file(value)
        return Entry(script=script, folder=script.parent)

    module = match["module"]
    function = match["function"]
    if module.endswith(".py"):
        raise ValueError(f"write either {module}, or {module.removesuffix('.py')}:{function}.")
    return Entry(module=module, function=function, folder=paths.folder_of(value))


def _parse_requirement(value: object) -> object:
    """Return the path of a requirements file or a wheel, or else the normalized requirement."""
    if not isinstance(value, str):
        return value

    option = _REQUIREMENTS_FILE_OPTION.match(value)
    if option:
        file_name = value[option.end() :]
        if isinstance(value, Text):  # a slice forgets the folder that the path starts from
            file_name = Text.at(file_name, value.origin, value.folder)
        return paths.existing_file(file_name)

    if fields.names_local_file(value, suffixes=(".txt", ".in", ".whl")):
        return paths.existing_file(value)
    if _OTHER_REQUIREMENTS_FILE.fullmatch(value.strip()):
        raise ValueError(f"{value} is taken for the name of a package. For a file, write `-r {value}`.")
    return fields.requirement(value)


def _expand_bare_path(value: object) -> object:
    if isinstance(value, dict):
        return value
    return {"from": value}


def _parse_python(value: object) -> object:
    if isinstance(value, dict):
        return Location.model_validate(value)

    word = str(value).strip().lower()
    if word not in ("bundled", "system"):
        raise ValueError(f"expected bundled, system or a location, not {value!r}. The version is the top `python`.")
    return word


_EntryPoint = Annotated[Entry, BeforeValidator(_parse_entry), _WRITTEN_AS_TEXT]
_Requirement = Annotated[str | Path, BeforeValidator(_parse_requirement), _WRITTEN_AS_TEXT]
_Copies = OneOrMany[Annotated[Copy, BeforeValidator(_expand_bare_path)]]
_PythonChoice = Annotated[Literal["bundled", "system"] | Location, BeforeValidator(_parse_python)]
_IndexUrl = Annotated[str, fields.matching(r"(https?|file)://[^\s@]+", "an index's address, with no login")]
_ExecutionLevel = Literal["asInvoker", "highestAvailable", "requireAdministrator"]


class Bundle(StrictModel):
    """An app that starts on a clean target machine."""

    name: FileName | None = None
    """The launcher's name. On Windows, `.exe` is added. Default: the recipe's name."""
    entry: _EntryPoint
    """A script, or `package.module:function`. The modules beside it that it imports are bundled too."""
    requirements: OneOrMany[_Requirement] = ()
    """Requirements, requirements files (`.txt`, `.in`, `-r FILE`) and local wheels."""
    files: _Copies = ()
    """Files to put beside the entry script, where the models go too: paths, or `{from, to}`."""
    python: _PythonChoice = "bundled"
    """Bundle conda-forge's CPython, use the target's, or bundle the one at a location. armv7 defaults to `system`."""
    extra_index: _IndexUrl | None = None
    """For armv7: a package index that has armv7 wheels. Without it, NumPy, Pillow and PyYAML come from Debian."""
    engine: Annotated[Literal["portable", "pyinstaller"], Lowered] = "portable"
    """`portable` makes a folder for any target on any machine. `pyinstaller` uses PyInstaller."""
    format: Annotated[Literal["dir", "zip", "tar.gz", "onefile"], Lowered] = "dir"
    """How the bundle is packed. `onefile` needs the pyinstaller engine."""
    telemetry: bool = False
    """False sets `ORT_DISABLE_TELEMETRY=1` for the app."""
    test: OneOrMany[str] | None = None
    """Arguments for a test run of the launcher on the target. The run must exit with 0."""
    hidden_imports: OneOrMany[fields.ModuleName] = ()
    """Modules that the app imports in ways that cannot be seen in its code."""
    prune: bool = True
    """Leave out the test suites, headers, static libraries and unused native libraries of packages."""
    keep: OneOrMany[str] = ()
    """Patterns for files of packages that pruning must keep, such as `numpy/_core/include/*`."""
    execution_level: Annotated[_ExecutionLevel, fields.any_case(*get_args(_ExecutionLevel))] = "asInvoker"
    """For Windows: the privileges that the launcher requests from UAC."""
    manifest: paths.File | None = None
    """For Windows: an application manifest of your own."""
    binaries: _Copies = ()
    """Native libraries to put beside the entry script. The libraries that they need come from `lib_paths`."""
    runtime_tmpdir: str | None = None
    """For `onefile`: the folder where the app unpacks itself."""

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        uses_pyinstaller = self.engine == "pyinstaller"
        if self.format == "onefile" and not uses_pyinstaller:
            raise ValueError("`format: onefile` needs `engine: pyinstaller`.")
        if self.runtime_tmpdir and self.format != "onefile":
            raise ValueError("`runtime_tmpdir` needs `format: onefile`.")
        if uses_pyinstaller and self.python == "system":
            raise ValueError("PyInstaller always bundles a Python. Remove `python: system`.")
        if uses_pyinstaller and self.execution_level == "highestAvailable":
            raise ValueError("PyInstaller supports only asInvoker and requireAdministrator.")
        if self.manifest and self.execution_level != "asInvoker":
            raise ValueError("give `manifest` or `execution_level`, not both.")
        return self
