"""Which sources share a unit, and which start with a precompiled header."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ortbuild.compiler.speedups.header import PrecompiledHeader
from ortbuild.compiler.speedups.includes import IncludeGraph
from ortbuild.compiler.speedups.meaning import Names
from ortbuild.compiler.speedups.slots import Slot, SlotTable
from ortbuild.compiler.speedups.unity import make_batches
from ortbuild.files import file_hash, write_if_changed
from ortbuild.store import fingerprint
from ortbuild.store.record import Record


@dataclass(frozen=True)
class UnitPlan:
    batches: list[list[Slot]]
    """Every slot is in one of them."""
    headers: dict[Slot, str]
    """The name of the precompiled header, for each source that keeps its meaning after it."""


class _StoredPlan(NamedTuple):
    """A plan with each slot's file name in its place."""

    key: str
    batches: list[list[str]]
    headers: dict[str, str]


def plan_units(slot_table: SlotTable, headers: Sequence[PrecompiledHeader], alone: Collection[Slot]) -> UnitPlan:
    """Reading the tree takes seconds, so the plan is kept until CMake runs again, as it does after any edit."""
    for header in headers:
        write_if_changed(slot_table.folder / header.name, header.text)

    own_code = [file_hash(file) for file in sorted(Path(__file__).parent.glob("*.py"))]
    key = fingerprint(own_code, [header.name for header in headers], sorted(slot.file.name for slot in alone))
    record = Record(slot_table.folder / "plan.json", _StoredPlan)
    stored = record.read()
    if not stored or stored.key != key:
        plan = _make_plan(slot_table, headers, alone)
        batches = [[slot.file.name for slot in batch] for batch in plan.batches]
        chosen = {slot.file.name: name for slot, name in plan.headers.items()}
        stored = _StoredPlan(key, batches, chosen)
        record.write(stored)

    slots = {slot.file.name: slot for slot in slot_table.slots}
    return UnitPlan(
        batches=[[slots[name] for name in batch] for batch in stored.batches],
        headers={slots[name]: header for name, header in stored.headers.items()},
    )


def _make_plan(slot_table: SlotTable, headers: Sequence[PrecompiledHeader], alone: Collection[Slot]) -> UnitPlan:
    folder = slot_table.folder
    graph = IncludeGraph(build=folder.parent)
    folders = {target: slot_table.include_folders(target) for target in slot_table.commands}
    host_code = [slot for slot in slot_table.slots if not slot.is_device_code]
    sources = {slot: graph.closure(folder / slot.source, folders[slot.target]) for slot in host_code}
    prefixes = {header: graph.closure(folder / header.name, folders[header.targets[0]]) for header in headers}

    names = Names(graph.files.values())
    units = {slot: names.unit(closure) for slot, closure in sources.items()}
    chosen = {}
    for header, closure in prefixes.items():
        prefix = names.unit(closure)
        for slot, unit in units.items():
            if header.is_meant_for(slot) and unit.may_follow(prefix):
                chosen[slot] = header.name

    singles = [[slot] for slot in slot_table.slots if slot in alone or slot not in units]
    batchable = {slot: unit for slot, unit in units.items() if slot not in alone}
    return UnitPlan(singles + make_batches(batchable, chosen), chosen)
