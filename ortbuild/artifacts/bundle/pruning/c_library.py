"""Leaving ONNX Runtime's C library out of a bundle, unless something in the bundle loads it."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ortbuild.artifacts.bundle.pruning.unused_files import bundled_files, is_kept
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import RUNTIME_LIBRARY, read_binary, share_tree
from ortbuild.binary.facts import Binary, find_all, mentions
from ortbuild.binary.layout import CUSTOM_OPS
from ortbuild.binary.needs import without_folder
from ortbuild.binary.python_imports import parse_python
from ortbuild.files import files_under
from ortbuild.results import Finding
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target

_CAPI = Path("onnxruntime", "capi")
_CODE_FILE = re.compile(r"[^.]+|.+\.(py|so[.\d]*|dylib|pyd|dll|exe)", re.IGNORECASE)
# auditwheel and delvewheel add a hash to the name of a library that they copy into a wheel.
_PRIVATE_COPY = re.compile(r"(lib)?onnxruntime(-[0-9a-f]{8,})?(\.so[.\d]*|[.\d]*\.dylib|\.dll)", re.IGNORECASE)
# Code may complete the name itself, as in "libonnxruntime.so*" or f"libonnxruntime.{suffix}".
_LIBRARY_NAME = re.compile(
    rb"libonnxruntime(?![\w-])|onnxruntime\.dll|" + re.escape("onnxruntime.dll".encode("utf-16-le"))
)
_WIDE_NAME = "onnxruntime".encode("utf-16-le")


class User(NamedTuple):
    """A file that loads the C library."""

    path: str
    linked_name: str | None = None
    """The name in its headers, or None if it opens the library while it runs."""
    symbol_versions: Sequence[str] = ()
    """The symbol versions that it needs from the library."""


class _Survey(NamedTuple):
    """What the files of one package, or of the app, have to do with the C library."""

    users: list[User]
    own_copies: list[str]
    """The file names of the C libraries that come with those files."""


def runtime_for_bundle(
    store: Store, settings: BundleSettings, runtime: WheelTree, packages: Sequence[WheelTree], dropped: Sequence[str]
) -> tuple[WheelTree, list[Finding]]:
    """Return the runtime's wheel as the bundle is to hold it: with its C library only if that is used."""
    users = _find_users(store, settings, runtime, packages, dropped)
    library = _c_library_of(runtime, settings.target)
    if library is None:
        return runtime, list(_unserved(users, settings))

    served = [user for user in users if _can_serve(library, user)]
    linked_names = sorted({user.linked_name for user in served if user.linked_name})
    if linked_names:  # a wheel holds no links, so the file takes the name that the loader will look for
        return _with_library_as(store, runtime, library.path, linked_names[0]), []
    if served or is_kept(_CAPI / library.path.name, settings.options.keep):
        return runtime, []
    return _with_library_as(store, runtime, library.path, None), []


def _c_library_of(runtime: WheelTree, target: Target) -> Binary | None:
    for file in files_under(runtime.root / _CAPI):
        if RUNTIME_LIBRARY.fullmatch(file.name):
            return read_binary(file, target)
    return None


def _can_serve(library: Binary, user: User) -> bool:
    """A binary that was linked with another release needs that one, which the repair takes from `lib_paths`."""
    if user.linked_name is None:
        return True
    names = (library.path.name.lower(), without_folder(library.name or "").lower())
    return user.linked_name.lower() in names and set(user.symbol_versions) <= set(library.versions_defined)


def _unserved(users: Sequence[User], settings: BundleSettings) -> Iterator[Finding]:
    """Warn of the first file that opens the library by name. The audit reports those that link with it."""
    openers = [user.path for user in users if user.linked_name is None]
    if openers:
        message = f"{openers[0]} seems to load ONNX Runtime's C library, which the recipe's wheel does not have."
        fix = "Remove `wheel.c_library: false`, and use ONNX Runtime 1.19 or later."
        yield Finding("c-library-missing", "warning", settings.origins.where("wheel.c_library"), message, fix)


def _with_library_as(store: Store, runtime: WheelTree, library: Path, new_name: str | None) -> WheelTree:
    """Return a copy of the wheel, made of hard links, in which the library is renamed or, without a name, gone."""

    def fill(folder: Path) -> None:
        share_tree(runtime.root, folder)
        copy = folder / _CAPI / library.name
        if new_name:
            copy.replace(copy.with_name(new_name))
        else:
            copy.unlink()

    return WheelTree(store.tree(f"bundled-runtime-{fingerprint(runtime.root, new_name)}", fill))


def _find_users(
    store: Store, settings: BundleSettings, runtime: WheelTree, packages: Sequence[WheelTree], dropped: Sequence[str]
) -> list[User]:
    options = settings.options

    def survey_wheels() -> list[_Survey]:
        surveys = [_survey(bundled_files(wheel, options, dropped), settings.target) for wheel in packages]
        return [_survey_runtime(runtime, settings.target), *surveys]

    # The store keeps the result, so that an edit to the app does not have every package read again.
    roots = [wheel.root for wheel in (runtime, *packages)]
    key = [roots, dropped, options.prune, options.keep, settings.target.system]
    surveys = store.memo("c-library-users", key, list[_Survey], survey_wheels)
    surveys.append(_survey(settings.app.files, settings.target))
    all_copies = {name.lower() for survey in surveys for name in survey.own_copies}

    def has_another_copy(user: User, survey: _Survey) -> bool:
        if user.linked_name:
            return user.linked_name.lower() in all_copies
        return bool(survey.own_copies)

    return [user for survey in surveys for user in survey.users if not has_another_copy(user, survey)]


def _survey_runtime(runtime: WheelTree, target: Target) -> _Survey:
    """ONNX Runtime's own files may name the library in messages. Only a custom operator may open it by name."""
    users: list[User] = []
    for file in files_under(runtime.root):
        if _CODE_FILE.fullmatch(file.name) and not RUNTIME_LIBRARY.fullmatch(file.name):
            name = file.relative_to(runtime.root).as_posix()
            users += _uses_by_binary(name, file, target, may_open=file.parent.name == CUSTOM_OPS)
    return _Survey(users, own_copies=[])


def _survey(files: Mapping[str, Path], target: Target) -> _Survey:
    survey = _Survey(users=[], own_copies=[])
    for name, file in files.items():
        file_name = without_folder(name)
        if _PRIVATE_COPY.fullmatch(file_name):
            survey.own_copies.append(file_name)
        elif name.endswith(".py"):
            if _is_named_in_python(file):
                survey.users.append(User(name))
        elif _CODE_FILE.fullmatch(file_name):
            survey.users.extend(_uses_by_binary(name, file, target, may_open=True))
    return survey


def _uses_by_binary(name: str, file: Path, target: Target, *, may_open: bool) -> list[User]:
    binary = read_binary(file, target)
    if binary is None or not binary.suits(target):
        return []

    for library in (*binary.needed, *binary.delayed):
        if RUNTIME_LIBRARY.fullmatch(without_folder(library)):
            return [User(name, without_folder(library), binary.versions_needed.get(library, ()))]

    # Searching for plain text is far quicker than for a pattern.
    is_candidate = may_open and (mentions(file, b"onnxruntime") or mentions(file, _WIDE_NAME))
    if is_candidate and find_all(file, _LIBRARY_NAME):
        return [User(name)]
    return []


def _is_named_in_python(file: Path) -> bool:
    """Tell whether a string in the code names the library. Comments and docstrings do not count."""
    source = file.read_bytes()
    if b"onnxruntime" not in source or not _LIBRARY_NAME.search(source):
        return False
    tree = parse_python(source)
    if tree is None:
        return True

    nodes = list(ast.walk(tree))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return any(_LIBRARY_NAME.search(ascii(constant).encode()) for constant in constants)
