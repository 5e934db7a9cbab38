"""From a failed step's output to the sources whose speed-up may have caused it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ortbuild.compiler.speedups import on_demand
from ortbuild.compiler.speedups.slots import Slot
from ortbuild.compiler.speedups.symbols import clues_for

_ERROR_LINE = re.compile(r"\berror\b|required from here")
_SYMBOL_ERROR = re.compile(
    r"undefined (reference|(hidden )?symbol)|multiple definition|duplicate symbol", re.IGNORECASE
)


def first_error(outputs: Iterable[Sequence[str]]) -> str:
    """Return what the compiler or the linker said first, without the folders."""
    lines = (line for output in outputs for line in output if "error:" in line or _SYMBOL_ERROR.search(line))
    return re.sub(r"[^\s:]*/", "", next(lines, "the step failed")).strip()


def for_compile_error(members: Sequence[Slot], output: Sequence[str]) -> list[Slot]:
    """Return the members of a unit that its errors name, or all of them if they name none."""
    errors = [line for line in output if _ERROR_LINE.search(line)]
    return _named_in(members, errors) or _named_in(members, output) or list(members)


def for_link_error(units: Mapping[Slot, Sequence[Slot]], output: Sequence[str]) -> list[Slot]:
    """Return the sources of the units that could explain a missing or doubled symbol.

    A linker takes a whole batch where it would have taken one file, and with it what the other files define or lack.
    """
    if not any(_SYMBOL_ERROR.search(line) for line in output):
        return []

    blamed = for_missing_symbols(units, on_demand.undefined_in(output))
    for slot, members in units.items():
        if any(f"{slot.file.name}.o" in line for line in output):
            blamed += members
    return blamed


def for_missing_symbols(units: Mapping[Slot, Sequence[Slot]], symbols: Collection[str]) -> list[Slot]:
    """Return the sources of the units that mention a symbol: one may need it, or fail to define it, only in a batch."""
    words = {clues_for(symbol).word for symbol in symbols}
    blamed = []
    for members in units.values():
        blamed += [member for member in members if any(word in member.code for word in words)]
    return blamed


def _named_in(members: Sequence[Slot], lines: Sequence[str]) -> list[Slot]:
    return [member for member in members if any(f"{member.source}:" in line for line in lines)]
