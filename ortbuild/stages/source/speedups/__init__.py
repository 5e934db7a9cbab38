"""The accelerated compile: batches, a precompiled header, and only the kernels that are linked.

Each is tried on the tree at hand. A file that one of them breaks is compiled the plain way.
"""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BuildFailed
from ortbuild.files import read_json, write_atomically, write_if_changed
from ortbuild.progress import log
from ortbuild.stages.source.speedups import on_demand
from ortbuild.stages.source.speedups.header import HEADERS, PrecompiledHeader
from ortbuild.stages.source.speedups.slots import BINDING, CUDA_KERNELS, KERNELS, Slot, SlotTable
from ortbuild.stages.source.speedups.unity import batch_text, make_batches
from ortbuild.stages.source.watcher import Failure
from ortbuild.store import fingerprint

Ninja = Callable[[Sequence[str | Path]], Failure | None]
# Each attempt at a batch costs as much as compiling a file, so one that keeps failing is given up.
_MOST_REPAIRS = 3


@dataclass
class FastBuild:
    slot_table: SlotTable
    run_ninja: Ninja
    operators: Collection[str] | None
    """Those that stay registered; None for all."""
    asks_linker: bool
    hints: Path
    """What earlier builds of this tree learnt. It saves failed attempts, and never changes the result."""
    _plain: set[str] = field(default_factory=set)
    _needed: set[str] = field(default_factory=set)
    _units: dict[Slot, list[Slot]] = field(default_factory=dict)
    _headers: list[PrecompiledHeader] = field(default_factory=list)

    def __post_init__(self) -> None:
        slots, reduced = self.slot_table.slots, self.operators is not None
        self._on_demand = {slot for slot in slots if self.asks_linker and on_demand.is_on_demand(slot, reduced)}
        # Kernels stay apart, so that every operator set finds them in the compiler cache.
        single = {slot: [slot] for slot in slots if slot in self._on_demand or slot.target in (KERNELS, CUDA_KERNELS)}
        self._batches = [*single.values(), *make_batches(slot for slot in slots if slot not in single)]
        self._set_name = fingerprint(sorted(self.operators) if self.operators is not None else None)
        self._learnt = read_json(self.hints, {})
        self._plain = set(self._learnt.get("plain", ()))
        self._needed = set(self._learnt.get(self._set_name, ()))
        self._needed |= {slot.source for slot in on_demand.sources_of_operators(self.operators or (), self._on_demand)}

    def prepare(self, ninja: Path, env: process.Environment) -> None:
        """Fill the slots, and precompile the headers."""
        wanted = [header for header in HEADERS if header.targets[0] in self.slot_table.targets]
        self._headers = [header for header in wanted if header.name not in self._plain]
        for header in wanted:
            if header in self._headers and self._precompile(header, ninja, env):
                continue
            log.info("No precompiled header applies to this compiler and tree; going on without.")
            self._headers = [other for other in self._headers if other != header]
            self._plain.add(header.name)
            (self.slot_table.folder / f"{header.name}.gch").unlink(missing_ok=True)

    def _precompile(self, header: PrecompiledHeader, ninja: Path, env: process.Environment) -> bool:
        if not header.write_rules(self.slot_table, ninja, env):
            return False
        self.make(f"cmake_object_order_depends_target_{header.targets[0]}")  # the header includes generated ones
        failure = self.run_ninja(["-f", header.rules])
        if failure and failure.starved:
            raise failure.error
        return not failure

    def compile(self) -> None:
        if "onnxruntime" in self.slot_table.targets:
            # Only this library's link reports what is missing. The binding's objects keep the other cores busy.
            self.make("onnxruntime", *(f"{slot.file}^" for slot in self.slot_table.slots if slot.target == BINDING))
        self.make()
        while missing := self._missing_in_binding():
            if not self._add_sources_for(missing):
                raise BuildFailed(f"The Python module lacks {min(missing)}.", "Set `accelerate: false`.")
            self.make()
        learnt = {"plain": sorted(self._plain), self._set_name: sorted(self._needed)}
        write_atomically(self.hints, json.dumps(self._learnt | learnt))
        files = sum(map(len, self._units.values()))
        log.info(
            "Compiled %d of %d large targets' files, as %d units", files, len(self.slot_table.slots), len(self._units)
        )

    def make(self, *targets: str) -> None:
        self._fill_slots()
        while failure := self.run_ninja(targets):
            if failure.starved or not (self._go_plain(failure) | self._add_missing_sources(failure)):
                raise failure.error
            self._fill_slots()

    def _fill_slots(self) -> None:
        self._units = {}
        for batch in self._batches:
            wanted = [slot for slot in batch if slot not in self._on_demand or slot.source in self._needed]
            self._units |= {slot: [slot] for slot in wanted if slot.source in self._plain}
            if together := [slot for slot in wanted if slot.source not in self._plain]:
                self._units[together[0]] = together
        for slot in self.slot_table.slots:
            if slot in self._units:
                header = self._header_of(slot)
                start = f'#include "{header.name}"\n' if header else ""
                write_if_changed(slot.file, start + batch_text(self._units[slot]))
            else:
                write_if_changed(
                    slot.file, on_demand.unneeded_text(slot, self.slot_table) if slot in self._on_demand else ""
                )

    def _header_of(self, slot: Slot) -> PrecompiledHeader | None:
        if slot.source in self._plain:
            return None
        return next((header for header in self._headers if header.suits(slot)), None)

    def _go_plain(self, failure: Failure) -> bool:
        """Take the files that the errors name out of their failed units. False if none was sped up."""
        before = len(self._plain)
        for slot, members in self._units.items():
            lines = next((lines for step, lines in failure.outputs.items() if slot.file.name in step), None)
            if lines is None or not (len(members) > 1 or self._header_of(slot)):
                continue
            blamed = _named(members, [line for line in lines if re.search(r"\berror\b|required from here", line)])
            blamed = blamed or _named(members, lines) or members
            if len(next(batch for batch in self._batches if slot in batch)) - len(members) >= _MOST_REPAIRS:
                blamed = members
            log.info("A speed-up does not suit %s; compiling the plain way.", ", ".join(each.name for each in blamed))
            self._plain |= {each.source for each in blamed}
        return len(self._plain) > before

    def _add_missing_sources(self, failure: Failure) -> bool:
        """Answer each failed link from the sources of its own library. False if none is left to add."""
        added = False
        for step, lines in failure.outputs.items():
            symbols = on_demand.undefined_in(lines)
            if f"lib{CUDA_KERNELS}.so" in step:
                added |= self._add_cuda_sources_for(symbols)
            else:
                added |= self._add_sources_for(symbols)
        return added

    def _add_sources_for(self, symbols: set[str]) -> bool:
        waiting = [slot for slot in self._waiting() if slot.target != CUDA_KERNELS]
        return self._add(on_demand.sources_of_symbols(symbols, waiting))

    def _add_cuda_sources_for(self, symbols: set[str]) -> bool:
        waiting = [slot for slot in self._waiting() if slot.target == CUDA_KERNELS]
        compiled = [slot for slot in self._units if slot.target == CUDA_KERNELS]
        return self._add(on_demand.cuda_sources_of_symbols(symbols, waiting, compiled))

    def _waiting(self) -> list[Slot]:
        return [slot for slot in self._on_demand if slot.source not in self._needed]

    def _add(self, found: set[Slot]) -> bool:
        if found:
            log.info("The linker asks for %s", ", ".join(sorted(slot.name for slot in found)))
        self._needed |= {slot.source for slot in found}
        return bool(found)

    def _missing_in_binding(self) -> set[str]:
        """A Python module links with symbols undefined, and would only fail at import."""
        module = self.slot_table.folder.parent / f"{BINDING}.so"
        if not (self._on_demand and module.exists()):
            return set()
        listed = process.run([self.slot_table.nm, "--dynamic", "--undefined-only", "--demangle", module]).stdout
        return set(re.findall(r"^\s+U (.*\b(?:onnxruntime|onnx|flatbuffers)::.*)", listed, re.MULTILINE))


def _named(members: Sequence[Slot], lines: Sequence[str]) -> list[Slot]:
    return [member for member in members if any(f"{member.source}:" in line for line in lines)]
