"""Reads a tree's CMake code without running it, to tell which dependencies a build can reach.

CMake itself cannot be asked: `fetch` must work on a machine with no compiler. So a condition that is not understood
counts as one that may hold.
"""

import re
from collections.abc import Container, Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from ortbuild.compiler.tree.facts import CMAKE_LISTS, cmake_files, read_if_present

_TOKEN = re.compile(
    r"""
      \#\[ (?P<fence> =* ) \[ .*? \] (?P=fence) \]     # a bracket comment
    | \# [^\n]*
    | " (?: \\. | [^"\\] )* "
    | [()]
    | (?: \\. | [^\s()\#"\\] )+
    """,
    re.VERBOSE | re.DOTALL,
)
_BLOCKS = ("if", "foreach", "while", "function", "macro")
_BLOCK_ENDS = tuple(f"end{block}" for block in _BLOCKS)

Condition = tuple[str, ...]
"""The words of an `if`. They are empty for a block that may or may not run, such as `else` or a function."""


class Use(IntEnum):
    NEVER = 0
    MAYBE = 1
    DECLARED = 2
    """Every build declares it, which does not download it yet."""
    ALWAYS = 3


class Command(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    file: Path
    conditions: tuple[Condition, ...]
    """One for each block around it."""


def read_commands(tree: Path) -> list[Command]:
    commands: list[Command] = []
    for file in cmake_files(tree):
        commands += _commands_in(read_if_present(tree / file), file)
    return commands


def _commands_in(text: str, file: Path) -> Iterator[Command]:
    conditions: list[Condition] = []
    for name, arguments in _calls_in(text):
        if name in (*_BLOCK_ENDS, "elseif", "else") and conditions:
            conditions.pop()
        yield Command(name, arguments, file, tuple(conditions))

        if name in ("if", "elseif"):
            conditions.append(arguments)
        elif name in (*_BLOCKS, "else"):
            conditions.append(())


def _calls_in(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the name and the arguments of each command."""
    name = ""
    words: list[str] = []
    depth = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token.startswith("#"):
            continue
        if depth == 0 and token != "(":
            name = token.lower()
            continue

        words.append(token.strip('"'))
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        if depth == 0:
            yield name, tuple(words[1:-1])
            words = []


class CMakeScan:
    def __init__(self, commands: list[Command], off_switches: Container[str]) -> None:
        """`off_switches` are the variables that are certain to be false in this build."""
        self._commands = commands
        self._off_switches = off_switches
        self._includes = [command for command in commands if command.name == "include" and command.arguments]

    def use_of(self, name: str) -> Use:
        """Return how certain it is that CMake asks for this entry of deps.txt, or for this target."""
        names = {name, f"DEP_URL_{name}", f"${{DEP_URL_{name}}}"}
        use = Use.NEVER
        for command in self._commands:
            if not names.isdisjoint(command.arguments):
                at_most = Use.DECLARED if command.name.endswith("declare") else Use.ALWAYS
                use = max(use, min(at_most, self._reach(command, visited=())))
        return use

    def _reach(self, command: Command, visited: tuple[Path, ...]) -> Use:
        if any(self._is_false(condition) for condition in command.conditions):
            return Use.NEVER
        within_file = Use.MAYBE if command.conditions else Use.ALWAYS
        return min(within_file, self._reach_of_file(command.file, visited))

    def _reach_of_file(self, file: Path, visited: tuple[Path, ...]) -> Use:
        if file == CMAKE_LISTS:
            return Use.ALWAYS

        includes = [command for command in self._includes if Path(command.arguments[0]).stem == file.stem]
        if not includes or file in visited:
            return Use.MAYBE  # its name may be put together from variables
        return max(self._reach(command, (*visited, file)) for command in includes)

    def _is_false(self, condition: Condition) -> bool:
        if not condition or "(" in condition:
            return False
        for alternative in " ".join(condition).split(" OR "):
            if not any(term in self._off_switches for term in alternative.split(" AND ")):
                return False
        return True
