"""The walk over a graph that may have circles, such as that of libraries or of packages."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Node = TypeVar("_Node")


def reachable(
    starts: Iterable[_Node],
    neighbours: Callable[[_Node], Iterable[_Node]],
    key: Callable[[_Node], Hashable] = lambda node: node,
) -> list[_Node]:
    """Return the starts and all that they lead to, breadth first. Of nodes with the same key, only the first counts."""
    reached: dict[Hashable, _Node] = {}
    pending = deque(starts)
    while pending:
        node = pending.popleft()
        if key(node) not in reached:
            reached[key(node)] = node
            pending.extend(neighbours(node))
    return list(reached.values())
