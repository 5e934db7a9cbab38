"""The unity build: sources are compiled in batches, so that their headers are read and instantiated only once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ortbuild.compiler.speedups.meaning import Unit
from ortbuild.compiler.speedups.slots import KERNELS, Slot

# Larger batches save little more, and leave cores idle and memory short. The limits do not depend on the machine,
# since every machine must make the same batches to share a compiler cache.
_MAX_FILES = 24
_MAX_CHARACTERS = 220_000
# Line for line, a kernel costs far more than other code. A batch pays only for those that cost less than their headers.
_MAX_KERNEL_FILES = 16
_MAX_KERNEL_CHARACTERS = 120_000
_LARGEST_BATCHED_KERNEL = 28_000

_DEFINE = re.compile(r"^\s*#\s*define\s+(?P<name>\w+).*", re.MULTILINE)
_INCLUDE = re.compile(r"^\s*#\s*include\b", re.MULTILINE)
# protobuf's port_def.inc defines macros, and its port_undef.inc undefines them.
_MACRO_FILE = re.compile(r"_(?:un)?def\.inc\b")


@dataclass
class _Batch:
    key: object
    members: list[Slot]
    unit: Unit

    def accepts(self, other: "_Batch") -> bool:
        if other.key != self.key or not _is_small_enough(self.members + other.members):
            return False
        # Templates are instantiated at the end of a unit, so what comes later matters too.
        return other.unit.may_follow(self.unit) and not self.unit.is_endangered_by(other.unit)


def make_batches(units: Mapping[Slot, Unit], precompiled_headers: Mapping[Slot, str]) -> list[list[Slot]]:
    """Group the sources into batches. Each source joins the first batch that accepts it, or starts a new one."""
    batches: list[_Batch] = []
    # A `using namespace` reaches only the sources after it.
    for slot, unit in sorted(units.items(), key=lambda item: len(item[1].directives)):
        new = _Batch(_batch_key(slot, precompiled_headers.get(slot)), [slot], unit)
        batch = next((batch for batch in batches if batch.accepts(new)), None)
        if batch:
            batch.members.append(slot)
            batch.unit = batch.unit.joined_with(unit)
        else:
            batches.append(new)
    return [batch.members for batch in batches]


def _is_small_enough(members: Sequence[Slot]) -> bool:
    characters = sum(len(member.code) for member in members)
    if members[0].target == KERNELS:
        return len(members) <= _MAX_KERNEL_FILES and characters <= _MAX_KERNEL_CHARACTERS
    return len(members) <= _MAX_FILES and characters <= _MAX_CHARACTERS


def _batch_key(slot: Slot, precompiled_header: str | None) -> object:
    """Return what all sources of a batch must have in common. One that must stay alone has its path in the key."""
    # Some of protobuf's sources include the file that defines macros, and not the one that undefines them.
    leaves_macros_defined = len(_MACRO_FILE.findall(slot.text)) % 2 == 1
    is_large_kernel = slot.target == KERNELS and len(slot.code) > _LARGEST_BATCHED_KERNEL
    lone_source = slot.source if leaves_macros_defined or is_large_kernel else None
    return slot.target, precompiled_header, header_settings(slot), lone_source


def header_settings(slot: Slot) -> list[str]:
    """Return the source's #define lines that stand before an #include.

    They configure a header, and would come too late if another source had already included it.
    """
    includes = list(_INCLUDE.finditer(slot.code))
    if not includes:
        return []

    before_last_include = slot.code[: includes[-1].start()]
    return sorted(" ".join(definition[0].split()) for definition in _DEFINE.finditer(before_last_include))


def batch_text(members: Iterable[Slot]) -> str:
    """Return the text of a slot that compiles these sources as one unit."""
    lines = []
    for member in members:
        # A macro that a header defines too must outlast the source, so it is restored and not just undefined.
        macros = sorted({definition["name"] for definition in _DEFINE.finditer(member.code)})
        lines += [f'#pragma push_macro("{macro}")' for macro in macros]
        lines.append(f'#include "{member.source}"')
        lines += [f'#pragma pop_macro("{macro}")' for macro in macros]
    return "".join(f"{line}\n" for line in lines)
