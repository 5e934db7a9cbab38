"""Finding out what Python code imports, without running it."""

import ast
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path

from ortbuild.binary.layout import module_paths

_EXCEPTIONS_OF_A_FAILED_IMPORT = ("ImportError", "ModuleNotFoundError", "Exception", "BaseException")
_IMPORT_FUNCTIONS = ("import_module", "__import__")


class Need(IntEnum):
    """How strongly code needs a module that it imports."""

    POSSIBLE = 0
    """The import depends on a condition, or its failure is handled."""
    WHEN_CALLED = 1
    """The import is in a function."""
    AT_START = 2
    """The import runs as soon as the file does."""


@dataclass(frozen=True, order=True)
class Import:
    module: str
    need: Need
    names_a_module: bool = True
    """False for the `a.b` of `from a import b`, which may be a function, a class or any other attribute."""

    @property
    def top_level(self) -> str:
        return self.module.partition(".")[0]

    @property
    def is_required(self) -> bool:
        return self.need != Need.POSSIBLE


def parse_python(source: bytes) -> ast.Module | None:
    """Return None if the code cannot be parsed. It may be newer than this Python."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


def imports_of(file: Path, package: str, *, is_app: bool) -> tuple[Import, ...]:
    """Return the imports of a file that belongs to `package`.

    Functions are read only in an app's code. An app's functions are there to be called, and a library's may never be.
    """
    return _imports_in_source(file.read_bytes(), package, is_app)


@lru_cache(maxsize=1024)
def _imports_in_source(source: bytes, package: str, is_app: bool) -> tuple[Import, ...]:
    tree = parse_python(source)
    if tree is None:
        return ()  # the target's version checks it when it is compiled
    return tuple(_imports_in_node(tree, package, Need.AT_START, is_app))


def _imports_in_node(node: ast.AST, package: str, need: Need, is_app: bool) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield Import(alias.name, need)
        return
    if isinstance(node, ast.ImportFrom):
        parent = _absolute_module(node, package)
        if parent:
            yield Import(parent, need)
            names = [alias.name for alias in node.names if alias.name != "*"]
            yield from (Import(f"{parent}.{name}", need, names_a_module=False) for name in names)
        return

    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
    if not is_app and (is_function or isinstance(node, ast.expr)):
        return

    if isinstance(node, ast.Call):
        module = module_imported_by_call(node)
        if module:
            yield Import(module, need)

    if _makes_imports_optional(node, is_app):
        need = Need.POSSIBLE
    elif is_function:
        need = min(need, Need.WHEN_CALLED)
    for child in ast.iter_child_nodes(node):
        yield from _imports_in_node(child, package, need, is_app)


def _absolute_module(statement: ast.ImportFrom, package: str) -> str:
    """Return the full name of the module after `from`, with its leading dots resolved."""
    parts = []
    if statement.level:
        package_parts = package.split(".")
        levels_up = statement.level - 1  # one dot is the package itself
        parts += package_parts[: len(package_parts) - levels_up]
    if statement.module:
        parts.append(statement.module)
    return ".".join(part for part in parts if part)


def module_imported_by_call(call: ast.Call) -> str | None:
    """Return the module of a call such as `import_module("a.b")`, if it is given as an absolute, literal name."""
    if not ast.unparse(call.func).endswith(_IMPORT_FUNCTIONS) or not call.args:
        return None
    argument = call.args[0]
    if not isinstance(argument, ast.Constant):
        return None

    module = str(argument.value)
    if all(part.isidentifier() for part in module.split(".")):
        return module
    return None


def _makes_imports_optional(node: ast.AST, is_app: bool) -> bool:
    """Tell whether the imports inside this node may be skipped, or may fail without harm."""
    if isinstance(node, ast.If | ast.IfExp):
        is_main_block = is_app and "__name__" in ast.unparse(node.test)
        return not is_main_block
    if isinstance(node, ast.Try):
        return any(catches_failed_import(handler) for handler in node.handlers)
    if isinstance(node, ast.With):
        return "suppress" in ast.unparse(node.items[0])
    return False


def catches_failed_import(handler: ast.ExceptHandler) -> bool:
    if handler.type is None:
        return True
    caught = ast.unparse(handler.type)
    return any(name in caught for name in _EXCEPTIONS_OF_A_FAILED_IMPORT)


def with_parents(module: str) -> list[str]:
    """Return `a`, `a.b` and `a.b.c` for `a.b.c`."""
    parts = module.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def certainly_imported(modules: Iterable[str], roots: Sequence[Path]) -> dict[str, str]:
    """Return every module that importing `modules` from the folders `roots` is sure to import.

    Each maps to the module that imports it, or to "" if it is one of `modules` or a parent of one.
    """
    importer_of: dict[str, str] = {}
    pending = deque((module, "") for module in modules)
    while pending:
        requested, importer = pending.popleft()
        for module in with_parents(requested):
            if module in importer_of:
                continue
            importer_of[module] = importer
            for required in _required_by_library_module(module, roots):
                pending.append((required, module))
    return importer_of


def _required_by_library_module(module: str, roots: Sequence[Path]) -> list[str]:
    source = _find_source(module, roots)
    if source is None:
        return []
    is_package = source.name == "__init__.py"
    package = module if is_package else module.rpartition(".")[0]

    imports = imports_of(source, package, is_app=False)
    return [imported.module for imported in imports if imported.is_required]


def _find_source(module: str, roots: Sequence[Path]) -> Path | None:
    for root in roots:
        for path in module_paths(root, module):
            source = path / "__init__.py" if path.is_dir() else path
            if source.suffix == ".py" and source.is_file():
                return source
    return None
