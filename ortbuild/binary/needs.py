"""What libraries need, directly or in turn, when a name is all that it takes to find one.

This chooses the libraries to ship. Whether the target's loader then finds them is a question for `loader`.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from ortbuild.binary.facts import Binary
from ortbuild.reachable import reachable


class Needs(NamedTuple):
    libraries: list[Binary]
    missing: list[str]
    """The names for which there is no library."""


def follow_needs(
    names: Iterable[str],
    find: Callable[[str], Binary | None],
    asks_for: Callable[[Binary], Iterable[str]] = lambda library: library.needed,
) -> Needs:
    """Find the named libraries, and all that they ask for in turn."""
    find = cache(find)

    def needed_by(name: str) -> Iterable[str]:
        library = find(name)
        return asks_for(library) if library else ()

    found = {name: find(name) for name in reachable(names, needed_by)}
    libraries = {library.path: library for library in found.values() if library}
    return Needs(list(libraries.values()), missing=[name for name, library in found.items() if library is None])


def without_folder(name: str) -> str:
    """Return a library's file name. Mach-O puts a folder before it, such as `@rpath/`."""
    return name.rpartition("/")[2]


def lookup_name(name: str) -> str:
    """Return a form of a library's name that is fit to compare on any system."""
    return without_folder(name).lower()


def linked_names(binaries: Iterable[Binary]) -> set[str]:
    """Return the lookup name of every library that one of the binaries links with."""
    return {lookup_name(name) for binary in binaries for name in (*binary.needed, *binary.delayed)}
