"""Which entries of deps.txt a build needs. The tree's CMake code is asked first, and then a table."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from ortbuild.compiler.settings import CompileSettings
from ortbuild.compiler.tree.cmake_scan import CMakeScan, Command, Use, read_commands
from ortbuild.compiler.tree.facts import build_script_text
from ortbuild.recipe.runtime import is_false
from ortbuild.targets.tables import compatibility_table

_HOPPER = 90


class Demand(Enum):
    UNUSED = auto()
    POSSIBLE = auto()
    """It is fetched if it can be. Should CMake ask for it in vain, the configure step says so."""
    REQUIRED = auto()


def scan_build(settings: CompileSettings, tree: Path) -> CMakeScan:
    """Return the tree's CMake code as this build will run it. `tree` need only hold the build files."""
    commands = read_commands(tree)
    off_switches = _off_switches(commands, _describe_build(settings), build_script_text(tree))
    return CMakeScan(commands, off_switches)


def needs_of(entry_names: Iterable[str], settings: CompileSettings, scan: CMakeScan) -> dict[str, Demand]:
    description = _describe_build(settings)
    return {name: _need_of(name, scan.use_of(name), description) for name in entry_names}


def _need_of(name: str, use: Use, description: str) -> Demand:
    table = compatibility_table().dependencies
    if name in table.always:
        return Demand.REQUIRED
    if use is Use.NEVER:
        return Demand.UNUSED

    rules = table.only_with.get(name)
    if rules is None:
        return Demand.REQUIRED if use is Use.ALWAYS else Demand.POSSIBLE
    if any(_rule_holds(rule, description) for rule in rules):
        return Demand.REQUIRED
    # The table knows it as optional, but this tree may have come to use it in every build.
    return Demand.POSSIBLE if use >= Use.DECLARED else Demand.UNUSED


def _rule_holds(rule: str, description: str) -> bool:
    """Return whether the description has every word of the rule, and none of those that follow a `!`."""
    for word in rule.split():
        is_present = word.removeprefix("!") in description
        if is_present == word.startswith("!"):
            return False
    return True


def _describe_build(settings: CompileSettings) -> str:
    """Return the system, the flags and the definitions as one text, in which the table's words are looked for."""
    target = settings.target
    words = [target.os, target.arch, settings.source.config, *settings.source.args]
    for provider in settings.providers:
        words += provider.build_arguments
    if settings.makes_wheel:
        words.append("--build_wheel")
    if _may_compile_for_hopper(settings):
        words.append("sm_90")

    words += [name for name, value in settings.source.defines.items() if not is_false(value)]
    for word, variable in compatibility_table().dependencies.when_off.items():
        if is_false(settings.source.defines.get(variable, "ON")):
            words.append(word)
    return " ".join(words).lower()


def _may_compile_for_hopper(settings: CompileSettings) -> bool:
    """ORT's own choice of GPUs includes it, and so may any that the recipe passes to CMake by itself."""
    passed_on = " ".join([*settings.source.args, *settings.source.defines])
    gpus = settings.target.cuda_architectures
    return not gpus or max(gpus) >= _HOPPER or "CUDA_ARCHITECTURES" in passed_on


def _off_switches(commands: list[Command], description: str, script_text: str) -> set[str]:
    """Return the options that are off by default, and that nothing in this build can switch on."""
    off_by_default = set()
    changed = set()
    for command in commands:
        match command.name, command.arguments:
            case "option", ((name,) | (name, _)):
                off_by_default.add(name)
            case "option", (name, _help, default) if is_false(default):
                off_by_default.add(name)
            case "set", (name, value, *_) if is_false(value):
                pass
            case (("option" | "cmake_dependent_option" | "set"), (name, *_)):
                changed.add(name)

    # build.py switches some options on by itself, so of those that it names only the table's are trusted.
    opt_in = compatibility_table().dependencies.opt_in_switches
    changed.update(set(re.findall(r"(?:-D)?(\w+)", script_text)) - set(opt_in))

    asked_for = {name for name in off_by_default if name.lower().removeprefix("onnxruntime_") in description}
    return off_by_default - changed - asked_for
