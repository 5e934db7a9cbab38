"""What earlier builds of a tree have learnt. Hints save failed attempts, and never change the result."""

from collections.abc import Collection
from pathlib import Path

from ortbuild.store import fingerprint
from ortbuild.store.record import Record


class Hints:
    def __init__(self, file: Path, operators: Collection[str] | None) -> None:
        self._record = Record(file, dict[str, list[str]])
        self._stored = self._record.read() or {}
        self._operators_key = fingerprint(None if operators is None else sorted(operators))
        self.plain: set[str] = set(self._stored.get("plain", ()))
        """The sources and headers that a speed-up broke."""
        self.needed: set[str] = set(self._stored.get(self._operators_key, ()))
        """The on-demand sources that these operators need."""
        self.whole: set[str] = set(self._stored.get(f"{self._operators_key} whole", ()))
        """Those of them whose unused kernels must be compiled too, since another source needs a part of one."""
        self.knows_all_needed = self._operators_key in self._stored

    def save(self) -> None:
        learnt = {"plain": sorted(self.plain), self._operators_key: sorted(self.needed)}
        learnt[f"{self._operators_key} whole"] = sorted(self.whole)
        self._record.write(self._stored | learnt)
