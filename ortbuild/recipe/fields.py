"""Value types of a recipe: each accepts what people type and gives one canonical form."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, BeforeValidator

from ortbuild.yamlfile import Text, ValueAt


def folder_of(value: object) -> Path:
    return getattr(value, "folder", Path.cwd())


def _written_path(value: str | Path) -> Path:
    """A backslash separates folders on every system."""
    return Path(os.path.expanduser(str(value).strip().replace("\\", "/")))  # noqa: PTH111 - Path's raises for `~x`


def _path(value: object) -> Path:
    """Relative to the file that names it."""
    if not isinstance(value, str | Path):
        raise ValueError(f"expected a path, not {value!r}.")
    return (folder_of(value) / _written_path(value)).resolve()


def _advice(value: object) -> str:
    """The usual slip is a path from the repository's top, in a recipe that lies in recipes/."""
    rule, written = "Paths are relative to the file that names them", _written_path(str(value))
    if not written.anchor and written.parts and (written.exists() or any(Path().glob(str(written)))):
        return f"{rule}: did you mean `{Path(os.path.relpath(written, folder_of(value))).as_posix()}`?"
    return f"{rule}."


def existing_file(value: object) -> Path:
    if not (path := _path(value)).is_file():
        raise ValueError(f"there is no file {path}. {_advice(value)}")
    return path


def _existing_path(value: object) -> Path:
    if not (path := _path(value)).exists():
        raise ValueError(f"{path} does not exist. {_advice(value)}")
    return path


def _matches(value: object, is_wanted: Callable[[Path], bool]) -> list[Path]:
    found: list[Path] = []
    for pattern in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(pattern, str | Path) or not str(pattern).strip():
            raise ValueError(f"expected a path, not {pattern!r}.")
        written = _written_path(pattern)
        path, start = folder_of(pattern) / written, Path(written.anchor) if written.anchor else folder_of(pattern)
        candidates = [path] if path.exists() else sorted(start.glob(str(path.relative_to(start))))
        # As in a shell, `*` passes over hidden files, such as the ._ twins that macOS leaves.
        visible = [each for each in candidates if written.name.startswith(".") or not each.name.startswith(".")]
        if not (matches := list(filter(is_wanted, visible or [path]))):
            raise ValueAt(pattern, f"no file matches {path}. {_advice(pattern)}")
        # A link keeps its own name: a model's external data lies beside the link, not its target.
        found += [match.resolve() if match.is_dir() else match.parent.resolve() / match.name for match in matches]
    return list(dict.fromkeys(found))


def matching_files(value: object) -> list[Path]:
    return _matches(value, Path.is_file)


def rewritten(original: str, text: str) -> str:
    """Other text from the same place in the file."""
    return Text.at(text, getattr(original, "origin", ""), folder_of(original))


def requirement(value: str) -> str:
    try:
        parsed = Requirement(value.strip())
    except InvalidRequirement:
        raise ValueError(f"expected a requirement such as onnxruntime==1.23.2, not {value!r}.") from None
    if parsed.url:
        raise ValueError("a requirement cannot be a URL. Download the wheel and give its path.")
    return str(parsed)


def _requirement_or_wheel(value: object) -> object:
    if isinstance(value, str) and value.strip().lower().endswith(".whl") and "://" not in value:
        return str(existing_file(value))
    return requirement(value) if isinstance(value, str) else value


def _release(value: str) -> str:
    try:
        version = Version(value)
    except InvalidVersion:
        raise ValueError(f"expected a release such as 1.21.0, not {value!r}.") from None
    return f"{version}.0" if re.fullmatch(r"\d+\.\d+", str(version)) else str(version)


def matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value.strip()):
            raise ValueError(f"expected {expected}, not {value!r}.")
        return value.strip()

    return AfterValidator(check)


def any_case(*names: str) -> BeforeValidator:
    canonical = {name.lower(): name for name in names}
    return BeforeValidator(lambda v: canonical.get(v.strip().lower(), v) if isinstance(v, str) else v)


def ort_constant(value: object) -> object:
    """`ORT_SEQUENTIAL` is `sequential`."""
    return value.strip().lower().removeprefix("ort_") if isinstance(value, str) else value


def optimization_level(value: object) -> object:
    short = {"none": "disable_all", "basic": "enable_basic", "extended": "enable_extended", "all": "enable_all"}
    return short.get(str(ort_constant(value)), ort_constant(value))


def format_version(value: object) -> int:
    if str(value) != "1":
        raise ValueError(f"this ortbuild reads format 1, not {value}. Upgrade ortbuild.")
    return 1


def provider_key(name: str) -> str:
    """`CUDAExecutionProvider` and `CUDA` are both `cuda`."""
    return name.strip().lower().removesuffix("executionprovider")


File = Annotated[Path, BeforeValidator(existing_file)]
FileOrFolder = Annotated[Path, BeforeValidator(_existing_path)]
Files = Annotated[tuple[Path, ...], BeforeValidator(matching_files)]
PackageRequirement = Annotated[str, AfterValidator(requirement)]
RequirementOrWheel = Annotated[str, BeforeValidator(_requirement_or_wheel)]
Release = Annotated[str, AfterValidator(_release)]
ProviderName = Annotated[str, AfterValidator(provider_key)]
Sha256 = Annotated[str, matching(r"[0-9a-fA-F]{64}", "64 hexadecimal digits"), AfterValidator(str.lower)]
InnerPath = Annotated[str, matching(r"(?!/)(?!(.*/)?\.\.(/|$))[^\\:]+", "a relative path without `..`")]
Paths = Annotated[tuple[Path, ...], BeforeValidator(lambda value: _matches(value, Path.exists))]
ModuleName = Annotated[str, matching(r"\w+(\.\w+)*", "a module's dotted name")]
