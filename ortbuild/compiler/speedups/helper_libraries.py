"""RE2 and most of Abseil, which a reduced build compiles only if the linker asks for them.

Only the operators for regular expressions use RE2, and only RE2 uses more of Abseil than its hash tables.
Their sources call one another, so they are added all at once. One by one, they would take many rounds of linking.
"""

import re
from collections.abc import Iterable

from ortbuild.compiler.speedups.hints import Hints
from ortbuild.compiler.speedups.slots import SlotTable
from ortbuild.compiler.speedups.symbols import qualified_name
from ortbuild.progress import log

# What a hash table needs. If a newer one needs more, the linker asks for the rest, and the build says so.
_HASH_TABLES = re.compile(r"/absl/hash/|/(raw_hash_set|hashtablez_sampler|throw_delegate|raw_logging)\.cc$")


class HelperLibraries:
    def __init__(self, slot_table: SlotTable, hints: Hints, *, are_on_demand: bool) -> None:
        self._hints = hints
        self._sources: set[str] = set()
        # Another provider's library may use any part of them.
        if are_on_demand and slot_table.is_cpu_only:
            helpers = [slot for slot in slot_table.slots if slot.target == "re2" or slot.is_abseil]
            archived = [slot.source for slot in helpers if slot.target in slot_table.archives]
            self._sources = {source for source in archived if not _HASH_TABLES.search(source)}

    @property
    def waiting(self) -> set[str]:
        """The sources that nothing has asked for yet."""
        return self._sources - self._hints.needed

    def add_if_missed(self, undefined_symbols: Iterable[str]) -> bool:
        """Add the waiting sources if one of the symbols is theirs. Return False if none was added."""
        missed = [symbol for symbol in undefined_symbols if _is_theirs(symbol)] if self.waiting else []
        if not missed:
            return False
        log.info("The linker asks for RE2 and all of Abseil, because of %s", min(missed, key=len))
        self._hints.needed |= self._sources
        return True


def _is_theirs(symbol: str) -> bool:
    outermost = qualified_name(symbol)[0]
    # Abseil's C functions have no namespace.
    return outermost in ("re2", "absl") or outermost.startswith("Absl")
