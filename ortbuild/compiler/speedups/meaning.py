"""Whether code keeps its meaning beside other code, in a batch or after a precompiled header.

A file then sees names that it would not see by itself. One of them may hide the name that it meant, win an overload
or be a macro, and the compiler would say nothing.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from ortbuild.compiler.speedups.includes import Closure, CppFile
from ortbuild.compiler.speedups.outline import KEYWORDS, Declaration, Namespace, Outline, specialized_names

_Files = frozenset[CppFile]
_Declared = list[tuple[CppFile, Declaration]]


@dataclass(frozen=True)
class Unit:
    """Code that is compiled together."""

    files: _Files
    directives: frozenset[tuple[Namespace, str]]
    """Each `using namespace` lasts to the end of the unit."""
    dangers: frozenset[tuple[CppFile, CppFile]]
    """Each is a file of the unit, with a file that must not come near it."""

    def joined_with(self, other: "Unit") -> "Unit":
        return Unit(self.files | other.files, self.directives | other.directives, self.dangers | other.dangers)

    def may_follow(self, earlier: "Unit") -> bool:
        return earlier.directives <= self.directives and not self.is_endangered_by(earlier)

    def is_endangered_by(self, other: "Unit") -> bool:
        # A header that both include has to mean the same in both already.
        return any(
            danger in other.files and (victim is danger or victim not in other.files) for victim, danger in self.dangers
        )


class _Suspect(NamedTuple):
    """A file that declares a name which another file uses."""

    file: CppFile
    rivals: _Files | None = None
    """It is a danger only beside one of these, which give the name another meaning. With None, it always is."""
    twins: _Files = frozenset()
    """It adds nothing to one of these, which declare the same thing in the same place."""


class Names:
    """Who declares what, among all the files that may meet."""

    def __init__(self, files: Collection[CppFile]) -> None:
        self._suspects = cache(lambda file: set(self._find_suspects(file.outline)))
        self._specialized_by_macro = cache(self._find_specialized_by_macro)

        self._declared: dict[str, _Declared] = defaultdict(list)
        self._macros: dict[str, list[CppFile]] = defaultdict(list)
        for file in files:
            for declaration in file.outline.declarations:
                self._declared[declaration.name].append((file, declaration))
            if not file.is_source:  # `batch_text` ends a source's macros with it
                for macro in file.outline.macros:
                    self._macros[macro].append(file)

        self._nominators: dict[str, dict[Namespace, _Files]] = defaultdict(lambda: defaultdict(frozenset))
        for file in files:
            for place, namespace in file.outline.directives:
                self._nominators[namespace][place] |= {file}

        self._specialized: dict[str, list[CppFile]] = defaultdict(list)
        for file in (file for file in files if file.is_source):
            by_macros = map(self._specialized_by_macro, file.outline.plain_names & self._macros.keys())
            for name in file.outline.specialized.union(*by_macros):
                self._specialized[name].append(file)

    def unit(self, closure: Closure) -> Unit:
        source, files = closure
        # A dependency's headers are written to be included beside any code.
        own_files = [file for file in files if file.project == source.project]

        dangers = set()
        for victim in own_files:
            for suspect in self._suspects(victim):
                if _is_danger(suspect, victim, files):
                    dangers.add((victim, suspect.file))
            if not victim.has_guard and victim.outline.has_definitions and victim.path.endswith(source.includes):
                dangers.add((victim, victim))

        directives = frozenset().union(*(file.outline.directives for file in files))
        return Unit(frozenset(files), directives, frozenset(dangers))

    def _find_suspects(self, user: Outline) -> Iterator[_Suspect]:
        for name in user.plain_names.union(user.qualifiers) - KEYWORDS:
            if name in self._macros and not name.startswith("__"):
                definers = frozenset(self._macros[name])
                yield from (_Suspect(file, twins=definers) for file in definers)
            if name in self._specialized:  # a template must not be specialized after its use
                yield from (_Suspect(file) for file in self._specialized[name])
            if name in self._declared:
                in_sight = [(file, one) for file, one in self._declared[name] if _is_in_sight(one, user)]
                yield from self._declarers_of(name, user, in_sight)
                yield from self._nominators_of(name, user, in_sight)

    def _declarers_of(self, name: str, user: Outline, in_sight: _Declared) -> Iterator[_Suspect]:
        for file, declaration in in_sight:
            if file.is_source and declaration.is_private:
                yield _Suspect(file)
                continue

            # A source defines what a header has declared. A function in another header may be a new overload.
            is_new = declaration.parameters is not None and not file.is_source
            same = [(other, one) for other, one in in_sight if not is_new and _is_same(one, declaration, other)]
            twins = frozenset(other for other, one in same if one.namespace == declaration.namespace)
            others = [(other, one) for other, one in in_sight if (other, one) not in same]
            rivals = frozenset(other for other, one in others if not _hides(one, declaration, user))
            # The names of the C and C++ libraries are in lower case, and their headers are not read.
            may_hide_system_name = name.islower() and name in user.plain_names
            yield _Suspect(file, None if may_hide_system_name else rivals, twins)

    def _nominators_of(self, name: str, user: Outline, in_sight: _Declared) -> Iterator[_Suspect]:
        """A `using namespace` acts as if it declared the name in the namespace around both its place and its target."""
        for declaration in {one for _, one in self._declared[name] if not _is_in_sight(one, user)}:
            for place, nominators in self._nominators[declaration.namespace[-1]].items():
                around = _innermost_around(place, declaration.namespace)
                rivals = frozenset(file for file, one in in_sight if _displaces(declaration, around, one))
                if rivals and place in user.namespaces:
                    yield from (_Suspect(file, rivals, nominators) for file in nominators)

    def _find_specialized_by_macro(self, name: str) -> set[str]:
        specialized = set()
        seen = {name}
        pending = [name]
        while pending:
            macro = pending.pop()
            for body in (file.outline.macros[macro] for file in self._macros[macro]):
                specialized |= specialized_names(body)
                called = set(re.findall(r"\w+", body)) & self._macros.keys()
                pending += called - seen
                seen |= called
        return specialized


def _is_danger(suspect: _Suspect, victim: CppFile, order: Mapping[CppFile, int]) -> bool:
    """What the source has only after the victim counts too, since other code could bring it in before."""

    def comes_before(file: CppFile) -> bool:
        return file in order and order[file] <= order[victim]

    if comes_before(suspect.file) or any(map(comes_before, suspect.twins)):
        return False
    if suspect.rivals is None:
        return True
    if suspect.file in order:
        return any(map(comes_before, suspect.rivals))
    return not order.keys().isdisjoint(suspect.rivals)  # a template or a macro may mean a later one


def _is_inside(inner: Namespace, outer: Namespace) -> bool:
    return inner != outer and inner[: len(outer)] == outer


def _innermost_around(one: Namespace, other: Namespace) -> Namespace:
    while other[: len(one)] != one:
        one = one[:-1]
    return one


def _hides(inner: Declaration, outer: Declaration, user: Outline) -> bool:
    """A function never quite hides another: a call finds that through its arguments' namespace."""
    are_functions = all(each.parameters is not None or each.is_alias for each in (inner, outer))
    return _is_inside(inner.namespace, outer.namespace) and inner.namespace in user.namespaces and not are_functions


def _displaces(nominated: Declaration, around: Namespace, other: Declaration) -> bool:
    """Whether it hides the other or overloads it. Any other clash is an error, which the compiler reports."""
    overloads = around == other.namespace and nominated.parameters is not None
    return nominated.home != other.home and (overloads or _is_inside(around, other.namespace))


def _is_same(one: Declaration, other: Declaration, file_of_one: CppFile) -> bool:
    """Two sources may each define a type of one name. An alias that both repeat does no harm."""
    is_alike = (one.home, one.parameters) == (other.home, other.parameters)
    return is_alike and (not file_of_one.is_source or one.is_alias)


def _is_in_sight(declaration: Declaration, user: Outline) -> bool:
    if declaration.namespace in user.namespaces:
        return True
    innermost = declaration.namespace[-1]
    if any(name == innermost for _, name in user.directives):
        return True
    is_named = innermost in user.plain_names or innermost in user.qualifiers
    return is_named and any(_may_mean(each, innermost, user) for each in user.qualifiers.get(declaration.name, ()))


def _may_mean(qualifier: str, namespace: str, user: Outline) -> bool:
    """Any word may be an alias or a macro, unless the file opens a namespace of that name."""
    return qualifier == namespace or not any(qualifier in opened for opened in user.namespaces)
