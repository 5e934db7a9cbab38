"""Where a tree has moved away from what the speed-ups expect. The build would only get slower, so it says why."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from ortbuild.compiler.lapses import note_lapse
from ortbuild.compiler.speedups.kernel_tables import is_kernel_table, unwanted_entries
from ortbuild.compiler.speedups.on_demand import is_bridge
from ortbuild.compiler.speedups.slots import BINDING, CORE_TARGETS, CUDA_KERNELS, KERNELS, SlotTable

_COMPILE_STEP = re.compile(
    r"Building (?:CXX|CUDA) object (?:_deps/(?P<dependency>[^/]+)-build/)?.*?(?P<target>[^/]+)\.dir/(?!ortbuild/)"
)
# Fewer files, or entries of a table, are not worth a line.
_NOTABLE = 20


def note_absent_targets(slot_table: SlotTable, makes_wheel: bool) -> None:
    for target in [*CORE_TARGETS, BINDING] if makes_wheel else CORE_TARGETS:
        if target not in slot_table.targets:
            note_lapse(f"speed-ups for {target}", "this tree has no such target")


def note_files_without_slots(slot_table: SlotTable, steps: Iterable[str]) -> None:
    """`steps` are those that Ninja is about to run."""
    compiles = filter(None, map(_COMPILE_STEP.match, steps))
    # In a target with slots, the other files have flags of their own.
    unknown = [step for step in compiles if step["target"] not in slot_table.commands]
    for name, count in Counter(step["dependency"] or step["target"] for step in unknown).items():
        if count >= _NOTABLE:
            note_lapse(f"speed-ups for {count} files of {name}", "ortbuild does not know that part of the tree")


def note_weak_reduction(slot_table: SlotTable, operators: Collection[str], *, asks_linker: bool) -> None:
    what = "compiling only the kernels that are linked"
    if not asks_linker:
        note_lapse(what, "that needs a Linux target")
    elif KERNELS not in slot_table.archives:
        note_lapse(what, f"this tree has no static library {KERNELS}")
    elif slot_table.is_cpu_only and not any(map(is_bridge, slot_table.slots)):
        note_lapse("leaving out the kernels that other providers borrow", "GetProviderHostCPU was not found")

    for slot in slot_table.slots:
        unwanted = unwanted_entries(slot, operators) if slot.target == CUDA_KERNELS and is_kernel_table(slot) else []
        if len(unwanted) >= _NOTABLE:
            note_lapse(f"reducing {slot.name}", f"{len(unwanted)} entries, as for {unwanted[0]}, have an unknown form")
