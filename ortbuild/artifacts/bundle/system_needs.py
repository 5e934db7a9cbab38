"""What a bundle takes from the system that it runs on."""

from collections import defaultdict
from collections.abc import Sequence

from ortbuild.binary.contents import Contents
from ortbuild.providers.dependency_graph import DependencyGraph
from ortbuild.targets.libraries import is_driver, system_provides


def system_libraries(contents: Contents, providers: Sequence[str]) -> dict[str, set[str]]:
    """Return each library that the bundle needs and does not hold, with the symbol versions that it needs of it."""
    own_names = {file.name for file in contents.loadable}
    graph = DependencyGraph(contents, providers)
    needed: dict[str, set[str]] = defaultdict(set)
    for binary in contents.binaries.values():
        if graph.is_unused(binary):
            continue
        for name in binary.needed:
            if name in own_names or is_driver(name):
                continue
            if system_provides(contents.target, name, with_python=True) or not graph.is_optional(binary):
                needed[name].update(binary.versions_needed.get(name, ()))
    return dict(sorted(needed.items()))
