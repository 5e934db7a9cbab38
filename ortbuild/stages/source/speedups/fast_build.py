"""The compile with the speed-ups. Each is tried on the tree at hand, and a file that it breaks is compiled plainly."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BuildFailed
from ortbuild.files import write_if_changed
from ortbuild.progress import log
from ortbuild.stages.source.speedups import on_demand
from ortbuild.stages.source.speedups.header import HEADERS, PrecompiledHeader
from ortbuild.stages.source.speedups.hints import Hints
from ortbuild.stages.source.speedups.kernel_tables import reduced_table
from ortbuild.stages.source.speedups.slots import BINDING, CUDA_KERNELS, KERNELS, Slot, SlotTable
from ortbuild.stages.source.speedups.unity import batch_text, make_batches
from ortbuild.stages.source.watcher import Failure

Ninja = Callable[[Sequence[str | Path]], Failure | None]
"""Runs Ninja with these arguments."""

# Each attempt at a batch costs as much as compiling a file, so one that keeps failing is given up.
_MOST_REPAIRS = 3
_ERROR_LINE = re.compile(r"\berror\b|required from here")
_MISSING_IN_BINDING = re.compile(r"^\s+U (.*\b(?:onnxruntime|onnx|flatbuffers)::.*)", re.MULTILINE)
# Any C++ name without a symbol version: those of libstdc++ and of NVIDIA's libraries have one.
_MISSING_IN_CUDA = re.compile(r"^\s+U ([^@\n]*(?:\(|::)[^@\n]*)$", re.MULTILINE)


class FastBuild:
    def __init__(
        self,
        slot_table: SlotTable,
        run_ninja: Ninja,
        operators: Collection[str] | None,
        hints_file: Path,
        *,
        asks_linker: bool,
    ) -> None:
        """`operators` are the names of those that stay, or None for all.

        `asks_linker` is true where it is known how the linker reports what is missing.
        """
        self.slot_table = slot_table
        self.units: dict[Slot, list[Slot]] = {}
        """The slots that are not empty, each with the sources that it includes."""
        self._run_ninja = run_ninja
        self._operators = operators
        self._hints = Hints(hints_file, operators)
        self._headers: list[PrecompiledHeader] = []

        is_reduced = operators is not None
        self._on_demand: set[Slot] = set()
        if asks_linker:
            self._on_demand = {slot for slot in slot_table.slots if on_demand.is_on_demand(slot, is_reduced)}
        self._guessed = on_demand.sources_of_operators(operators or (), self._on_demand)
        self._hints.needed |= {slot.source for slot in self._guessed}
        self._batches = self._make_batches()

    @property
    def unconfirmed_guesses(self) -> set[Slot]:
        """The on-demand sources that were chosen by their text, if the linker has yet to say what else they need."""
        return set() if self._hints.knows_all_needed else self._guessed

    def _make_batches(self) -> list[list[Slot]]:
        alone = []
        batchable = []
        for slot in self.slot_table.slots:
            # Kernels stay apart, so that every operator set finds them in the compiler cache.
            if slot in self._on_demand or slot.target in (KERNELS, CUDA_KERNELS):
                alone.append([slot])
            else:
                batchable.append(slot)
        return alone + make_batches(batchable)

    def prepare(self, ninja: Path, env: process.Environment) -> None:
        """Precompile the headers."""
        fitting = [header for header in HEADERS if header.targets[0] in self.slot_table.targets]
        self._headers = [header for header in fitting if header.name not in self._hints.plain]
        for header in fitting:
            if header in self._headers and self._precompile(header, ninja, env):
                continue
            log.info("No precompiled header applies to this compiler and tree; going on without.")
            self._headers = [other for other in self._headers if other != header]
            self._hints.plain.add(header.name)
            (self.slot_table.folder / f"{header.name}.gch").unlink(missing_ok=True)

    def _precompile(self, header: PrecompiledHeader, ninja: Path, env: process.Environment) -> bool:
        if not header.write_rules(self.slot_table, ninja, env):
            return False
        self.make(f"cmake_object_order_depends_target_{header.targets[0]}")  # the header includes generated ones
        failure = self._run_ninja(["-f", header.rules])
        if failure and failure.starved:
            raise failure.error
        return not failure

    def compile(self) -> None:
        if "onnxruntime" in self.slot_table.targets:
            # Only this library's link reports what is missing. The binding's objects keep the other cores busy.
            binding_objects = [f"{slot.file}^" for slot in self.slot_table.slots if slot.target == BINDING]
            self.make("onnxruntime", *binding_objects)
        if CUDA_KERNELS in self.slot_table.targets:  # first, since linking the binding copies it into the package
            self._complete_module([CUDA_KERNELS], f"lib{CUDA_KERNELS}.so", _MISSING_IN_CUDA, self._add_cuda_sources)
        self._complete_module([], f"{BINDING}.so", _MISSING_IN_BINDING, self._add_core_sources)
        self._hints.save()
        compiled = sum(len(sources) for sources in self.units.values())
        total = len(self.slot_table.slots)
        log.info("Compiled %d of %d large targets' files, as %d units", compiled, total, len(self.units))

    def make(self, *targets: str) -> None:
        """Run Ninja until it succeeds, and after each failure drop a speed-up or add what the linker asks for."""
        self._fill_slots()
        while failure := self._run_ninja(targets):
            if failure.starved:
                raise failure.error
            dropped_speed_up = self._go_plain(failure)
            added_sources = self._add_missing_sources(failure)
            if not (dropped_speed_up or added_sources):
                raise failure.error
            self._fill_slots()

    def _fill_slots(self) -> None:
        self.units.clear()
        for batch in self._batches:
            together = []
            for slot in batch:
                if slot in self._on_demand and slot.source not in self._hints.needed:
                    continue
                if slot.source in self._hints.plain:
                    self.units[slot] = [slot]
                else:
                    together.append(slot)
            if together:
                self.units[together[0]] = together
        for slot in self.slot_table.slots:
            write_if_changed(slot.file, self._text_of(slot))

    def _text_of(self, slot: Slot) -> str:
        if slot not in self.units:
            return on_demand.unneeded_text(slot, self.slot_table) if slot in self._on_demand else ""
        text = self._reduced_table(slot) or batch_text(self.units[slot])
        header = self._header_of(slot)
        return f'#include "{header.name}"\n{text}' if header else text

    def _reduced_table(self, slot: Slot) -> str | None:
        if self._operators is None or slot.source in self._hints.plain:
            return None
        return reduced_table(slot, self._operators)

    def _header_of(self, slot: Slot) -> PrecompiledHeader | None:
        if slot.source in self._hints.plain:
            return None
        return next((header for header in self._headers if header.suits(slot)), None)

    def _go_plain(self, failure: Failure) -> bool:
        """Take the files that the errors name out of their failed units. Return False if none was sped up."""
        went_plain = False
        for slot, members in self.units.items():
            output = failure.output_of(slot.file.name)
            is_sped_up = len(members) > 1 or self._header_of(slot) or self._reduced_table(slot)
            if output is None or not is_sped_up:
                continue
            blamed = self._blamed(slot, output)
            names = ", ".join(member.name for member in blamed)
            log.info("A speed-up does not suit %s; compiling the plain way.", names)
            self._hints.plain |= {member.source for member in blamed}
            went_plain = True
        return went_plain

    def _blamed(self, slot: Slot, output: Sequence[str]) -> list[Slot]:
        members = self.units[slot]
        whole_batch = next(batch for batch in self._batches if slot in batch)
        if len(whole_batch) - len(members) >= _MOST_REPAIRS:
            return members
        errors = [line for line in output if _ERROR_LINE.search(line)]
        return _named_in(members, errors) or _named_in(members, output) or members

    def _add_missing_sources(self, failure: Failure) -> bool:
        """Answer each failed link from the sources of its own library. Return False if none is left to add."""
        added = False
        for step, lines in failure.outputs.items():
            symbols = on_demand.undefined_in(lines)
            if f"lib{CUDA_KERNELS}.so" in step:
                added |= self._add_cuda_sources(symbols)
            else:
                added |= self._add_core_sources(symbols)
        return added

    def _add_core_sources(self, symbols: set[str]) -> bool:
        waiting = [slot for slot in self._waiting() if slot.target != CUDA_KERNELS]
        return self._add(on_demand.sources_of_symbols(symbols, waiting))

    def _add_cuda_sources(self, symbols: set[str]) -> bool:
        waiting = [slot for slot in self._waiting() if slot.target == CUDA_KERNELS]
        compiled = [slot for slot in self.units if slot.target == CUDA_KERNELS]
        return self._add(on_demand.cuda_sources_of_symbols(symbols, waiting, compiled))

    def _waiting(self) -> list[Slot]:
        return [slot for slot in self._on_demand if slot.source not in self._hints.needed]

    def _add(self, slots: set[Slot]) -> bool:
        if slots:
            log.info("The linker asks for %s", ", ".join(sorted(slot.name for slot in slots)))
        self._hints.needed |= {slot.source for slot in slots}
        return bool(slots)

    def _complete_module(
        self, targets: Sequence[str], file_name: str, ours: re.Pattern[str], add_sources: Callable[[set[str]], bool]
    ) -> None:
        """A module links with symbols undefined and would only fail when loaded, so read which ones it lacks."""
        module = self.slot_table.folder.parent / file_name
        while True:
            self.make(*targets)
            if not (self._on_demand and module.exists()):
                return
            listing = process.run([self.slot_table.nm, "--dynamic", "--undefined-only", "--demangle", module]).stdout
            missing = set(ours.findall(listing))
            if not missing:
                return
            if not add_sources(missing):
                raise BuildFailed(f"{file_name} lacks {min(missing)}.", "Set `accelerate: false`.")


def _named_in(members: Sequence[Slot], lines: Sequence[str]) -> list[Slot]:
    return [member for member in members if any(f"{member.source}:" in line for line in lines)]
