"""RE2 and most of Abseil, which a reduced build compiles only if the linker asks for them.

Only the operators for regular expressions use RE2, and only RE2 uses more of Abseil than its hash tables.
Their sources call one another, so they are added all at once. One by one, they would take many rounds of linking.
"""

from collections.abc import Iterable

from ortbuild.progress import log
from ortbuild.stages.source.speedups.hints import Hints
from ortbuild.stages.source.speedups.slots import SlotTable
from ortbuild.stages.source.speedups.symbols import outermost_name

_ALWAYS_LINKED = {"absl_city", "absl_hash", "absl_low_level_hash", "absl_raw_hash_set", "absl_throw_delegate"}


class HelperLibraries:
    def __init__(self, slot_table: SlotTable, hints: Hints, *, are_on_demand: bool) -> None:
        self._hints = hints
        self._sources: set[str] = set()
        # Another provider's library may use any part of them.
        if are_on_demand and slot_table.is_cpu_only:
            targets = {name for name in slot_table.archives if name == "re2" or name.startswith("absl_")}
            targets -= _ALWAYS_LINKED
            self._sources = {slot.source for slot in slot_table.slots if slot.target in targets}

    @property
    def waiting(self) -> set[str]:
        """The sources that nothing has asked for yet."""
        return self._sources - self._hints.needed

    def add_if_missed(self, undefined_symbols: Iterable[str]) -> bool:
        """Add the waiting sources if one of the symbols is theirs. Return False if none was added."""
        if not self.waiting or not any(_is_theirs(symbol) for symbol in undefined_symbols):
            return False
        log.info("The linker asks for RE2 or Abseil")
        self._hints.needed |= self._sources
        return True


def _is_theirs(symbol: str) -> bool:
    name = outermost_name(symbol)
    # Abseil's C functions have no namespace.
    return name in ("re2", "absl") or name.startswith("Absl")
