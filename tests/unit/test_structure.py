"""The shape of the package, beyond the layers that import-linter checks."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import ortbuild


def test_no_modules_import_one_another_in_a_circle():
    """grimp also sees the imports in functions and under TYPE_CHECKING. A CycleError names the modules."""
    graph = grimp.build_graph("ortbuild", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("ortbuild.errors") < order.index("ortbuild.cli")


def test_no_class_name_is_used_twice():
    files_by_name = defaultdict(list)
    for file in Path(ortbuild.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ClassDef):
                files_by_name[node.name].append(str(file))
    assert {name: files for name, files in files_by_name.items() if len(files) > 1} == {}
