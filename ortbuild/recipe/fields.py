"""The value types of a recipe, other than paths. Each accepts what people type and returns one canonical form."""

import re
from pathlib import Path
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, BeforeValidator

from ortbuild.recipe.paths import existing_file, folder_of, matching_files
from ortbuild.yamlfile import ListItemError, as_list

_MAJOR_MINOR = re.compile(r"\d+\.\d+")
_VERSION = re.compile(r"v?\d+(\.\d+)+((a|b|rc|\.post|\.dev)\d+|\.\*)?", re.IGNORECASE)
_NAME_AND_VERSION = re.compile(r"(?P<name>[\w.-]+)-(?P<version>\d+(\.\d+)+)")
_COMPARISONS = ("==", "!=", "~=", "<", ">")
_SOURCE_ARCHIVES = (".tar.gz", ".tgz", ".zip")
_LIBRARY_PATH = re.compile(r"[/\\]|^[^<>=!~]*[*?]|^[~.]|\.(so(\.\d+)*|dll|dylib|pyd|whl)$", re.IGNORECASE)
# It has no leading slash, no `..` part, no backslash and no drive.
_INNER_PATH_PATTERN = r"(?!/)(?!(.*/)?\.\.(/|$))[^\\:]+"


def matching(pattern: str, expected: str) -> AfterValidator:
    """Return a validator that accepts only text that matches `pattern`. `expected` describes it for the error."""

    def check(value: str) -> str:
        text = value.strip()
        if not re.fullmatch(pattern, text):
            raise ValueError(f"expected {expected}, not {value!r}.")
        return text

    return AfterValidator(check)


def any_case(*names: str) -> BeforeValidator:
    """Return a validator that accepts these names in any case, and restores their spelling."""
    spellings = {name.lower(): name for name in names}
    return BeforeValidator(lambda value: spellings.get(str(value).strip().lower(), value))


def short_for(key: str) -> BeforeValidator:
    """Return a validator that takes anything but a mapping for the value of this key."""
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


def format_version(value: object) -> int:
    """Accept the only format of recipes that there is."""
    if str(value) != "1":
        raise ValueError(f"this ortbuild reads format 1, not {value}. Upgrade ortbuild.")
    return 1


def provider_key(name: str) -> str:
    """Return a provider's short name. `CUDAExecutionProvider` and `CUDA` both become `cuda`."""
    return name.strip().lower().removesuffix("executionprovider")


def requirement(value: str) -> str:
    """Check a pip requirement, and return its normalized form."""
    _refuse_mistaken_name(value.strip())
    try:
        parsed = Requirement(value.strip())
    except InvalidRequirement:
        raise ValueError(f"expected a requirement such as onnxruntime==1.23.2, not {value!r}.") from None
    if parsed.url:
        raise ValueError("a requirement cannot be a URL. Download the wheel and give its path.")
    return str(parsed)


def _refuse_mistaken_name(text: str) -> None:
    """Refuse a version or a file name that happens to be a valid name for a package."""
    if _VERSION.fullmatch(text):
        raise ValueError(f"{text} is only a version. Write NAME=={text}.")
    if names_local_file(text, _SOURCE_ARCHIVES):
        raise ValueError(f"{text} is not a wheel. Build one with `pip wheel`, and give its path.")

    joined = _NAME_AND_VERSION.fullmatch(text)
    if joined:
        raise ValueError(f"{text} would be the name of a package. Write {joined['name']}=={joined['version']}.")


def names_local_file(text: str, suffixes: tuple[str, ...]) -> bool:
    """Return whether `text` is the path, and not the URL, of a file with one of these suffixes."""
    return text.strip().lower().endswith(suffixes) and "://" not in text


def _runtime_requirement_or_wheel(value: object) -> object:
    """A version, or a range of versions, stands for the package onnxruntime."""
    if not isinstance(value, str):
        return value
    if names_local_file(value, suffixes=(".whl",)):
        return str(existing_file(value))

    text = value.strip()
    if _VERSION.fullmatch(text):
        return requirement(f"onnxruntime=={text.lower().removeprefix('v')}")
    if text.startswith(_COMPARISONS):
        return requirement(f"onnxruntime{text}")
    return requirement(value)


def _files_or_requirements(entries: object) -> tuple[Path | str, ...]:
    found: list[Path | str] = []
    for entry in as_list(entries):
        if not _names_a_package(entry):
            found += matching_files(entry)
            continue
        try:
            found.append(requirement(entry))
        except ValueError as error:
            raise ListItemError(entry, str(error)) from None
    return tuple(dict.fromkeys(found))


def _names_a_package(entry: object) -> bool:
    if not isinstance(entry, str) or not entry.strip() or _LIBRARY_PATH.search(entry.strip()):
        return False
    return not any(file.name == entry.strip() and file.is_file() for file in folder_of(entry).iterdir())


def _release(value: str) -> str:
    """Normalize a version of ONNX Runtime, so that `v1.21` becomes `1.21.0`."""
    try:
        version = str(Version(value))
    except InvalidVersion:
        raise ValueError(f"expected a release such as 1.21.0, not {value!r}.") from None
    return f"{version}.0" if _MAJOR_MINOR.fullmatch(version) else version


PackageRequirement = Annotated[str, AfterValidator(requirement)]
RequirementOrWheel = Annotated[str, BeforeValidator(_runtime_requirement_or_wheel)]
FilesOrRequirements = Annotated[tuple[Path | str, ...], BeforeValidator(_files_or_requirements)]
Release = Annotated[str, AfterValidator(_release)]
ProviderName = Annotated[str, AfterValidator(provider_key)]
ModuleName = Annotated[str, matching(r"\w+(\.\w+)*", "a module's dotted name")]
Url = Annotated[str, matching(r"(https?|file)://\S+", "an http, https or file address")]
Sha256 = Annotated[str, matching(r"[0-9a-fA-F]{64}", "64 hexadecimal digits"), AfterValidator(str.lower)]
InnerPath = Annotated[str, matching(_INNER_PATH_PATTERN, "a relative path without `..`")]
"""A path inside an archive or a bundle, which cannot lead out of it."""
