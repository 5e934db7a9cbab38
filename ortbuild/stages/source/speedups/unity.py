"""Which sources can be compiled as one unit, so that their headers are read and instantiated once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ortbuild.stages.source.speedups.slots import Slot

# Larger batches save little more, and leave cores idle and memory short. The machine has no say in this,
# since every machine must make the same batches to share a compiler cache.
_MOST_FILES = 24
_MOST_CHARACTERS = 220_000

_DECLARED = re.compile(r"(?<![\w:~])([A-Za-z_]\w*)\s*(\(|[=\[;{]|:(?!:)|final\b)")
_NO_DECLARATION = re.compile(
    r"namespace\b|using (namespace|[\w:]+;)|(class|struct) \w+;|extern\b|[A-Z_\d]+\(|template\s*<.*>$"
)
_KEYWORDS = {"enum", "final", "operator", "private", "public", "static_assert", "struct"}
_DEFINE = re.compile(r"^\s*#\s*define\s+(\w+).*", re.MULTILINE)


@dataclass
class _Batch:
    settings: tuple[str, ...]
    members: list[Slot] = field(default_factory=list)
    private: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)

    def has_room_for(self, slot: Slot) -> bool:
        size = sum(len(member.code) for member in (*self.members, slot))
        return len(self.members) < _MOST_FILES and size <= _MOST_CHARACTERS


def make_batches(slots: Iterable[Slot]) -> list[list[Slot]]:
    """No file meets another's private name: it would clash, or worse, win an overload."""
    batches: list[_Batch] = []
    for slot in slots:
        # protobuf's sources include a file that defines macros, and not its twin that undefines them.
        leaves_macros = len(re.findall(r"_(?:un)?def\.inc\b", slot.text)) % 2
        settings = (slot.target, slot.source if leaves_macros else "", *header_settings(slot))
        private, used = (
            set(_private_names(slot.code)) - _KEYWORDS,
            set(re.findall(r"(?<![\w.])(?<!->)[A-Za-z_]\w*", slot.code)),
        )
        for batch in batches:
            if (
                batch.settings == settings
                and batch.has_room_for(slot)
                and not (private & batch.used | used & batch.private)
            ):
                break
        else:
            batches.append(batch := _Batch(settings))
        batch.members.append(slot)
        batch.private |= private
        batch.used |= used
    return [batch.members for batch in batches]


def header_settings(slot: Slot) -> list[str]:
    """Macros that are defined before an #include. They would come too late after another file's."""
    includes = list(re.finditer(r"^\s*#\s*include\b", slot.code, re.MULTILINE))
    before = slot.code[: includes[-1].start()] if includes else ""
    return sorted(" ".join(found[0].split()) for found in _DEFINE.finditer(before))


def batch_text(members: Iterable[Slot]) -> str:
    lines = []
    for member in members:
        # A macro that a header defines too must outlast the file, so it is restored and not just undefined.
        macros = sorted({found[1] for found in _DEFINE.finditer(member.code)})
        lines += [f'#pragma push_macro("{name}")' for name in macros]
        lines.append(f'#include "{member.source}"')
        lines += [f'#pragma pop_macro("{name}")' for name in macros]
    return "".join(f"{line}\n" for line in lines)


def _private_names(code: str) -> Iterator[str]:
    """What is declared at the left margin, but for functions that other files may call."""
    depth, unnamed_at = 0, None
    for line in code.splitlines():
        if unnamed_at is None and re.match(r"namespace\s*\{", line):
            unnamed_at = depth
        if line[:1].isalpha() and not _NO_DECLARATION.match(line.rstrip()):
            declaration = re.sub(r"<[^<>]*(<[^<>]*>[^<>]*)*>", " ", line.rstrip())
            found = _DECLARED.search(re.split(r"(?<=[(=])", declaration)[0])
            if found and (found[2] != "(" or unnamed_at is not None or line.startswith(("static", "inline"))):
                yield found[1]
        depth += line.count("{") - line.count("}")
        if unnamed_at is not None and depth <= unnamed_at:
            unnamed_at = None
