"""What Python code imports, read without running it."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path

from ortbuild.binary.layout import module_paths

_CATCHES_IMPORTS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


class Need(IntEnum):
    POSSIBLE = 0
    """Under a condition, or a handler for its failure."""
    WHEN_CALLED = 1
    AT_START = 2


@dataclass(frozen=True, order=True)
class Import:
    module: str
    need: Need
    exact: bool = True
    """False for the `b` of `from a import b`, which need not be a module."""

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


def imports_of(file: Path, package: str, *, is_app: bool) -> tuple[Import, ...]:
    """A library's functions may never be called, and are not read; an app's are there to be."""
    return _imports_in(file.read_bytes(), package, is_app)


@lru_cache(maxsize=1024)
def _imports_in(source: bytes, package: str, is_app: bool) -> tuple[Import, ...]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError):  # perhaps newer than this Python; the target's own compiler judges it
        return ()
    return tuple(_walk(tree, package, Need.AT_START, is_app))


def _walk(node: ast.AST, package: str, need: Need, is_app: bool) -> Iterator[Import]:
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
    if isinstance(node, ast.Import):
        yield from (Import(alias.name, need) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        above = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
        if module := ".".join(filter(None, [*above, node.module])):
            yield Import(module, need)
            yield from (Import(f"{module}.{alias.name}", need, False) for alias in node.names if alias.name != "*")
    elif is_app or not (is_function or isinstance(node, ast.expr)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            names = [str(each.value) for each in node.args[:1] if isinstance(each, ast.Constant)]
            yield from (Import(name, need) for name in names if all(map(str.isidentifier, name.split("."))))
        need = Need.POSSIBLE if _is_guard(node, is_app) else min(need, Need.WHEN_CALLED) if is_function else need
        for child in ast.iter_child_nodes(node):
            yield from _walk(child, package, need, is_app)


def _is_guard(node: ast.AST, is_app: bool) -> bool:
    if isinstance(node, ast.If | ast.IfExp):
        return not (is_app and "__name__" in ast.unparse(node.test))
    if isinstance(node, ast.Try):
        caught = [ast.unparse(handler.type) if handler.type else "Exception" for handler in node.handlers]
        return any(name in text for text in caught for name in _CATCHES_IMPORTS)
    return isinstance(node, ast.With) and "suppress" in ast.unparse(node.items[0])


def with_parents(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def certainly_imported(start: Iterable[str], roots: Sequence[Path]) -> dict[str, str]:
    """Every module that importing `start` must import, each with the module that asks for it, if any."""
    found: dict[str, str] = {}
    waiting = [(module, "") for module in start]
    while waiting:
        wanted, importer = waiting.pop(0)
        for module in (name for name in with_parents(wanted) if name not in found):
            found[module] = importer
            paths = (path for root in roots for path in module_paths(root, module))
            sources = (path / "__init__.py" if path.is_dir() else path for path in paths)
            if source := next((file for file in sources if file.suffix == ".py" and file.is_file()), None):
                package = module if source.name == "__init__.py" else module.rpartition(".")[0]
                inner = imports_of(source, package, is_app=False)
                waiting += [(each.module, module) for each in inner if each.need]
    return found
