"""Where the target's loader would find each library, worked out from the artifact alone."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.targets.libraries import system_provides

BRIDGE_STEM = "onnxruntime_providers_shared"


@dataclass(frozen=True)
class LibraryRequest:
    name: str
    """A library's name; `*` matches."""
    optional: bool = False
    """Only some features load it."""
    if_at_hand: bool = False
    """Only some releases of the importer know it, so a repair takes it along and an audit does not miss it."""


@dataclass(frozen=True)
class Link:
    """One request that the loader gets while loading `entry`."""

    entry: Binary
    importer: Binary
    wanted: LibraryRequest
    found: Binary | None
    from_system: bool

    @property
    def missing(self) -> bool:
        return self.found is None and not self.from_system

    @property
    def file_name(self) -> str:
        return self.wanted.name.rpartition("/")[2]


Opens = Callable[[Binary], Sequence[LibraryRequest]]
"""What a binary opens at run time, beyond what its headers list."""


def resolve_links(contents: Contents, opens: Opens) -> list[Link]:
    """Load each binary that nothing else loads, and report every request on the way."""
    loader = _Loader(contents, opens)
    binaries = list(contents.binaries.values())
    requested = {loader.key(wanted.name) for binary in binaries for wanted in loader.requests(binary)}
    links: list[Link] = []
    reached: set[Path] = set()
    # A library that others load may rely on their search paths, so it is judged alone only if none does.
    for binary in sorted(binaries, key=lambda b: bool({loader.key(b.path.name), b.name} & requested)):
        if binary.path not in reached:
            found = list(loader.load(binary))
            reached |= {link.found.path for link in found if link.found}
            links += found
    return links


def is_windows_provider(binary: Binary) -> bool:
    """ORT loads these with an altered search path: their imports are looked for beside them, and neither beside the
    program nor in the folders that Python has registered."""
    return binary.format == "pe" and binary.path.name.lower().startswith("onnxruntime_providers_")


def expand_origin(entry: str, binary: Binary) -> Path | None:
    """The folder that a search path entry names, or None if it does not move with the binary."""
    found = re.fullmatch(r"(?:\$ORIGIN|\$\{ORIGIN\}|@loader_path)(/.*)?", entry)
    return Path(os.path.normpath(f"{binary.path.parent}{found[1] or ''}")) if found else None


class _Loader:
    def __init__(self, contents: Contents, opens: Opens) -> None:
        self.contents = contents
        self._opens = opens
        self._real = cache(Path.resolve)
        self._requests: dict[Path, list[LibraryRequest]] = {}
        self._by_folder: dict[Path, dict[str, Binary]] = {}
        for file, binary in contents.loadable.items():
            self._by_folder.setdefault(file.parent, {})[self.key(file.name)] = binary

    def key(self, name: str) -> str:
        return name.lower() if self.contents.target.os == "windows" else name.rpartition("/")[2]

    def requests(self, binary: Binary) -> list[LibraryRequest]:
        if binary.path not in self._requests:
            listed = [
                *map(LibraryRequest, binary.needed),
                *(LibraryRequest(name, optional=True) for name in binary.delayed),
            ]
            self._requests[binary.path] = [*listed, *self._opens(binary)]
        return self._requests[binary.path]

    def load(self, entry: Binary) -> Iterator[Link]:
        program = entry if entry.is_program else self.contents.interpreter
        loaded = self._already_loaded(entry, program)
        queue = deque([[entry]])
        seen = {entry.path}
        while queue:
            chain = queue.popleft()
            for wanted in self.requests(chain[0]):
                key = self.key(wanted.name)
                # Only dyld tells libraries apart by path.
                found = loaded.get(key) if entry.format != "macho" else None
                found = found or self._search(wanted.name, chain, program)
                yield Link(entry, chain[0], wanted, found, not found and self._on_system(wanted.name))
                if found and found.path not in seen:
                    seen.add(found.path)
                    loaded[key] = found
                    queue.append([found, *chain])

    def _already_loaded(self, entry: Binary, program: Binary | None) -> dict[str, Binary]:
        loaded = {self.key(entry.name or entry.path.name): entry}
        # ONNX Runtime loads its bridge before any provider.
        beside = self._by_folder.get(entry.path.parent, {})
        loaded |= {name: binary for name, binary in beside.items() if BRIDGE_STEM in name}
        if is_windows_provider(entry) and self.contents.runtime:
            loaded |= {
                self.key(link.wanted.name): link.found for link in self.load(self.contents.runtime) if link.found
            }
        if program and program is not entry:
            for name in program.needed:
                if found := self._search(name, [program], program):
                    loaded[self.key(name)] = found
        return loaded

    def _on_system(self, name: str) -> bool:
        return system_provides(self.contents.target, name, with_python=self.contents.own_python is None)

    def _search(self, name: str, chain: list[Binary], program: Binary | None) -> Binary | None:
        if "/" in name and not name.startswith("@rpath/"):
            path = self._expand(name, chain[0], program)
            return self._by_folder.get(path.parent, {}).get(path.name) if path else None
        key, below = self.key(name), Path(name.removeprefix("@rpath/")).parent
        for folder in self._folders(name, chain, program):
            here = self._by_folder.get(self._real(folder / below), {})
            matches = [binary for known, binary in here.items() if fnmatchcase(known, key)] if "*" in key else []
            if found := here.get(key) or next(iter(matches), None):
                return found
        return None

    def _folders(self, name: str, chain: list[Binary], program: Binary | None) -> list[Path]:
        importer, entry = chain[0], chain[-1]
        frozen = [self.contents.frozen_folder] if self.contents.frozen_folder else []
        if is_windows_provider(entry) and self._is_imported_at_load(name, chain):
            return [entry.path.parent, *frozen]
        if importer.format == "pe":
            return [*self._windows_folders(entry, program), *frozen]
        if importer.runpath is not None:  # it switches every RPATH off, and is not inherited
            return [*frozen, *filter(None, (expand_origin(path, importer) for path in importer.runpath))]
        owners = [binary for binary in (*chain, program) if binary and binary.runpath is None]
        inherited = (self._expand(path, owner, program) for owner in owners for path in owner.rpath)
        return [*filter(None, inherited), *frozen]

    def _is_imported_at_load(self, name: str, chain: list[Binary]) -> bool:
        names = [name, *(binary.path.name for binary in chain[:-1])]
        return all(self.key(each) in map(self.key, by.needed) for each, by in zip(names, chain, strict=True))

    def _expand(self, path: str, owner: Binary, program: Binary | None) -> Path | None:
        if program and path.startswith("@executable_path"):
            return expand_origin(path.replace("@executable_path", "@loader_path"), program)
        return expand_origin(path, owner)

    def _windows_folders(self, entry: Binary, program: Binary | None) -> list[Path]:
        folders = [entry.path.parent, *([program.path.parent] if program else [])]
        if not entry.is_program:
            # A package's __init__ registers its vendored folder, and conda's Python its Library/bin.
            vendored = [folder for folder in self._by_folder if folder.name.lower().endswith(".libs")]
            folders += [folder for folder in vendored if entry.path.is_relative_to(folder.parent)]
            folders += [program.path.parent / "Library" / "bin"] if program else []
        return folders
