"""The files that a source includes, directly or not, as far as their text tells."""

import os
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from ortbuild.compiler.speedups.outline import Outline, read_outline, without_comments_and_literals

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](?P<header>[^">\n]+)', re.MULTILINE)
_GUARD = re.compile(r"#\s*pragma\s+once|#\s*if\s*(?:ndef|!\s*defined)[\s(]*(\w+)[^#]*#\s*define\s+\1\b")
# With only <cmath>, `sqrt(x)` takes a double and `abs(x)` an int. These headers add the overloads for float.
_OVERLOADS_OF_SYSTEM_HEADERS = {
    "math.h": "abs acos asin atan ceil cos erf exp fabs floor fmod log pow round sin sqrt tan tanh",
    "stdlib.h": "abs",
}
_DEPENDENCY_FOLDER = re.compile(r"/_deps/[^/]+-src/")


@dataclass(frozen=True, eq=False)
class CppFile:
    path: str
    outline: Outline
    includes: tuple[str, ...] = ()
    has_guard: bool = True

    @cached_property
    def is_source(self) -> bool:
        return self.path.endswith((".cc", ".cpp", ".cu"))

    @cached_property
    def project(self) -> str:
        """The folder of the dependency that it belongs to. It is empty for ORT's own files."""
        return "".join(_DEPENDENCY_FOLDER.findall(self.path))


class Closure(NamedTuple):
    source: CppFile
    files: dict[CppFile, int]
    """The source and all that it includes, numbered in the order in which the compiler comes to their own code."""


class IncludeGraph:
    def __init__(self, build: Path) -> None:
        self.files: dict[str, CppFile] = {}
        for header, names in _OVERLOADS_OF_SYSTEM_HEADERS.items():
            code = "".join(f"using std::{name};" for name in names.split())
            self.files[header] = CppFile(header, read_outline(code))
        self._workspace = f"{build.parents[1]}/"
        self._build = f"{build}/"
        self._included_by = cache(self._find_included)
        self._locate = cache(self._find_header)

    def _file(self, path: str | Path) -> CppFile:
        path = os.path.normpath(path)
        if path not in self.files:
            self.files[path] = _read(path)
        return self.files[path]

    def closure(self, path: Path, folders: tuple[str, ...]) -> Closure:
        """`folders` are the compiler's include folders."""
        entered = set()
        files: dict[CppFile, int] = {}

        def enter(file: CppFile) -> None:
            entered.add(file)
            for header in self._included_by(file, folders):
                if header not in entered:
                    enter(header)
            files[file] = len(files)

        source = self._file(path)
        enter(source)
        return Closure(source, files)

    def _find_included(self, file: CppFile, folders: tuple[str, ...]) -> list[CppFile]:
        own_folder = (str(Path(file.path).parent),)
        paths = (self._locate(header, own_folder) or self._locate(header, folders) for header in file.includes)
        return [self._file(path) for path in paths if path]

    def _find_header(self, header: str, folders: tuple[str, ...]) -> str | None:
        if header in _OVERLOADS_OF_SYSTEM_HEADERS:
            return header
        paths = (f"{folder}/{header}" for folder in folders)
        return next((path for path in paths if self._is_same_everywhere(path) and Path(path).is_file()), None)

    def _is_same_everywhere(self, path: str) -> bool:
        """Every machine must see the same files, before and after a compile, to make the same batches."""
        if path.startswith(self._build):
            return bool(_DEPENDENCY_FOLDER.search(path))
        return path.startswith(self._workspace)


def _read(path: str) -> CppFile:
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    code = without_comments_and_literals(text)
    outline = read_outline(code)
    if path.endswith(".inc"):  # a fragment, most often of a class
        outline.declarations.clear()
    return CppFile(path, outline, tuple(_INCLUDE.findall(text)), bool(_GUARD.search(code)))
