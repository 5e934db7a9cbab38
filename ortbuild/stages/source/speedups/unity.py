"""The unity build: sources are compiled in batches, so that their headers are read and instantiated only once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ortbuild.stages.source.speedups.private_names import private_names, specialized_names, used_names
from ortbuild.stages.source.speedups.slots import KERNELS, Slot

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


@dataclass(frozen=True)
class _BatchKey:
    """What all sources of a batch must have in common."""

    target: str
    header_settings: list[str]
    lone_source: str | None
    """The path of a source that must be compiled alone. It makes the key differ from every other source's."""


@dataclass(frozen=True)
class _Candidate:
    """A source, with what decides which batch it can join."""

    slot: Slot
    key: _BatchKey
    private_names: set[str]
    used_names: set[str]


@dataclass
class _Batch:
    key: _BatchKey
    members: list[Slot] = field(default_factory=list)
    private_names: set[str] = field(default_factory=set)
    used_names: set[str] = field(default_factory=set)

    def accepts(self, candidate: _Candidate) -> bool:
        if candidate.key != self.key or not self._has_room_for(candidate.slot):
            return False
        # No source may see another's private name: it would clash, or worse, win an overload.
        if candidate.private_names & self.used_names:
            return False
        return not candidate.used_names & self.private_names

    def add(self, candidate: _Candidate) -> None:
        self.members.append(candidate.slot)
        self.private_names |= candidate.private_names
        self.used_names |= candidate.used_names

    def _has_room_for(self, slot: Slot) -> bool:
        characters = sum(len(member.code) for member in self.members) + len(slot.code)
        if slot.target == KERNELS:
            return len(self.members) < _MAX_KERNEL_FILES and characters <= _MAX_KERNEL_CHARACTERS
        return len(self.members) < _MAX_FILES and characters <= _MAX_CHARACTERS


def make_batches(slots: Iterable[Slot]) -> list[list[Slot]]:
    """Group the sources into batches. Each source joins the first batch that accepts it, or starts a new one."""
    batches: list[_Batch] = []
    for slot in slots:
        # A template must not be specialized after another source has used it.
        own_names = private_names(slot.code) | specialized_names(slot.code)
        candidate = _Candidate(slot, _batch_key(slot), own_names, used_names(slot.code))
        batch = _first_accepting(batches, candidate)
        if batch is None:
            batch = _Batch(candidate.key)
            batches.append(batch)
        batch.add(candidate)
    return [batch.members for batch in batches]


def _first_accepting(batches: Iterable[_Batch], candidate: _Candidate) -> _Batch | None:
    for batch in batches:
        if batch.accepts(candidate):
            return batch
    return None


def _batch_key(slot: Slot) -> _BatchKey:
    # Some of protobuf's sources include the file that defines macros, and not the one that undefines them.
    leaves_macros_defined = len(_MACRO_FILE.findall(slot.text)) % 2 == 1
    is_large_kernel = slot.target == KERNELS and len(slot.code) > _LARGEST_BATCHED_KERNEL
    lone_source = slot.source if leaves_macros_defined or is_large_kernel else None
    return _BatchKey(slot.target, header_settings(slot), lone_source)


def header_settings(slot: Slot) -> list[str]:
    """Return the source's #define lines that stand before an #include.

    They configure a header, and would come too late if another source had already included it.
    """
    includes = list(_INCLUDE.finditer(slot.code))
    if not includes:
        return []

    before_last_include = slot.code[: includes[-1].start()]
    definitions = []
    for definition in _DEFINE.finditer(before_last_include):
        words = definition.group().split()
        definitions.append(" ".join(words))
    return sorted(definitions)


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
