"""The app's own files: the entry script, the modules beside it that it imports, models and data."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.binary.layout import module_paths
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.models.info import ModelInfo
from ortbuild.recipe import Bundle
from ortbuild.stages.bundle.imports import Import, Need, imports_of, with_parents
from ortbuild.targets import Target

_CLUTTER = {"__pycache__", ".git", ".DS_Store"}


@dataclass(frozen=True)
class App:
    files: dict[str, Path]
    """By their place beside the entry script."""
    imports: list[Import]
    """What its code imports from elsewhere."""

    def copy_to(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, file in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)
            (folder / name).chmod(0o755 if file.stat().st_mode & 0o100 else 0o644)


def collect_app(bundle: Bundle, models: Sequence[ModelInfo], target: Target, where: str) -> App:
    """`where` is the place of `bundle.files` in the recipe."""
    entry, files = bundle.entry, _Places(target, where)
    if entry.script:
        files.add(entry.script.name, entry.script)
    for name, file in [*(pair for model in models for pair in model.files.items()), *_copies(bundle)]:
        files.add(name, file)
    start = [Import(name, Need.AT_START) for name in (*filter(None, [entry.module]), *bundle.hidden_imports)]
    seen: set[Import] = set()
    _follow([*start, *(imports_of(entry.script, "", is_app=True) if entry.script else [])], seen, files, entry.folder)
    # Files that nothing imports by name may be plug-ins. The list grows while it is read.
    read: set[str] = set()
    while unread := [name for name in files.by_name if name.endswith(".py") and name not in read]:
        read.update(unread)
        possible = [each for name in unread for each in _imports(name, files.by_name[name], Need.POSSIBLE)]
        _follow(possible, seen, files, entry.folder)
    own = {name.partition("/")[0].partition(".")[0] for name in files.by_name if name.endswith((".py", ".so", ".pyd"))}
    return App(dict(sorted(files.by_name.items())), sorted(each for each in seen if each.top not in own))


def _follow(waiting: list[Import], seen: set[Import], files: "_Places", folder: Path) -> None:
    """Take along each of the app's own modules that these imports lead to."""
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        if all(each.top != wanted.top for each in seen):
            for name, file in _own_module(wanted.top, folder, files.by_name).items():
                files.add(name, file)
        seen.add(wanted)
        for path in (module.replace(".", "/") for module in with_parents(wanted.module)):
            for name in {f"{path}.py", f"{path}/__init__.py"} & files.by_name.keys():
                waiting += _imports(name, files.by_name[name], wanted.need)


def _imports(name: str, file: Path, need: Need) -> list[Import]:
    """What a file imports is needed no more than the file itself."""
    found = imports_of(file, ".".join(Path(name).parent.parts), is_app=True)
    return [replace(each, need=min(need, each.need)) for each in found]


def _own_module(name: str, folder: Path, given: dict[str, Path]) -> dict[str, Path]:
    """A module or a whole package of the app, from `files` or from beside the entry."""
    listed = {place: file for place, file in given.items() if place.partition("/")[0] in (name, f"{name}.py")}
    if any(place.endswith(".py") for place in listed):
        return listed
    # A folder without Python files, such as `onnx`, is data that happens to bear a module's name.
    paths = [path for path in module_paths(folder, name) if path.is_file() or any(path.glob("*.py"))]
    return dict(pair for path in paths for pair in _expanded(path, path.name))


def _copies(bundle: Bundle) -> Iterator[tuple[str, Path]]:
    for copy in (*bundle.files, *bundle.binaries):
        into_folder = not copy.to or copy.to.endswith("/") or copy.to == "." or len(copy.origin) > 1
        for path in copy.origin:
            yield from _expanded(path, Path(copy.to or "", path.name if into_folder else "").as_posix())


def _expanded(path: Path, name: str) -> Iterator[tuple[str, Path]]:
    if not path.is_dir():
        yield name, path
        return
    for file in files_under(path):
        if _CLUTTER.isdisjoint(file.relative_to(path).parts):
            if not file.exists() or path.resolve().is_relative_to(file.resolve()):
                raise BadInput(f"The link {file} leads nowhere, or in a circle.", "Remove it.")
            yield from _expanded(file, f"{name}/{file.relative_to(path).as_posix()}")


class _Places:
    """Names in the app's folder. Windows and macOS do not tell upper from lower case."""

    def __init__(self, target: Target, where: str) -> None:
        self.by_name: dict[str, Path] = {}
        self._target = target
        self._where = where
        self._files: dict[str, Path] = {}
        self._folders: dict[str, Path] = {}

    def add(self, name: str, file: Path) -> None:
        key = name if self._target.os == "linux" else name.lower()
        parents = [parent.as_posix() for parent in Path(key).parents]
        rivals = [self._files.get(place) for place in (key, *parents)] + [self._folders.get(key)]
        if rival := next((other for other in rivals if other and not other.samefile(file)), None):
            raise BadInput(
                f"{self._where}: {rival} and {file} clash at `{name}` in the bundle.",
                "Rename one, or give it another place with {from: ..., to: ...}.",
            )
        self.by_name[name] = self._files[key] = file
        self._folders |= dict.fromkeys(parents, file)
