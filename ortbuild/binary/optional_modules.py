"""Finding out whether a package can do without one of its extension modules."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary, mentions
from ortbuild.binary.layout import is_extension_module
from ortbuild.binary.python_imports import catches_failed_import, module_imported_by_call, parse_python

# A frozen app has no sources to read. These are as numba/np/ufunc/parallel.py imports them.
_KNOWN_OPTIONAL = ("numba/np/ufunc/omppool.*", "numba/np/ufunc/tbbpool.*")
_GIVES_UP = re.compile(r"\b(exit|_exit|abort)$")


def is_optional_module(binary: Binary, contents: Contents) -> bool:
    """Return whether the artifact's code imports this extension module, and always carries on if that fails."""
    if not is_extension_module(binary):
        return False
    if contents.frozen_folder:
        return any(binary.path.match(pattern) for pattern in _KNOWN_OPTIONAL)

    name = binary.path.name.partition(".")[0]
    sources = [file for file in contents.scripts if "tests" not in file.relative_to(contents.root).parts]
    are_handled = [is_handled for file in sources for is_handled in _imports_in_file(file, name)]
    if not are_handled or not all(are_handled):
        return False

    # Compiled code imports by a dotted name, and its handlers cannot be seen.
    dotted_name = f"{binary.path.parent.name}.{name}\0".encode()
    others = [other for other in contents.binaries.values() if other is not binary and is_extension_module(other)]
    return not any(mentions(other.path, dotted_name) for other in others)


def _imports_in_file(file: Path, name: str) -> Iterator[bool]:
    """Yield for each import of a module with this last name whether its failure is handled."""
    source = file.read_bytes()
    if name.encode() not in source:
        return
    tree = parse_python(source)
    yield from _imports_in(tree, name, is_handled=False) if tree else [False]


def _imports_in(node: ast.AST, name: str, *, is_handled: bool) -> Iterator[bool]:
    if any(name in module.split(".") for module in _imported_by(node)):
        yield is_handled
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        is_handled = False  # it runs later, outside the `try` that defines it
    guarded = _guarded_statements(node)
    for child in ast.iter_child_nodes(node):
        yield from _imports_in(child, name, is_handled=is_handled or child in guarded)


def _imported_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [node.module or "", *(alias.name for alias in node.names)]
    if isinstance(node, ast.Call):
        return [module_imported_by_call(node) or ""]
    return []


def _guarded_statements(node: ast.AST) -> list[ast.stmt]:
    """Return the statements of this node in which an import may fail without harm."""
    if isinstance(node, ast.With) and "suppress" in ast.unparse(node.items[0]):
        return node.body
    if isinstance(node, ast.Try):
        handler = next(filter(catches_failed_import, node.handlers), None)
        if handler and not any(map(_gives_up, ast.walk(handler))):
            return node.body
    return []


def _gives_up(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) or (
        isinstance(node, ast.Call) and bool(_GIVES_UP.search(ast.unparse(node.func)))
    )
