"""Turns requests into pins, and pins into stored files, under a lock's and `--offline`'s rules."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.files import write_atomically
from ortbuild.inputs.download import download
from ortbuild.store import Store, fingerprint
from ortbuild.yamlfile import Strict

DAY = 86400
TOOLS_STAY_FRESH = 30 * DAY
"""For what ends up in no artifact. A new release of a build tool would start a new compile."""


class Pin(Strict):
    """One exact input: a file and its hash, or a git commit."""

    name: str
    version: str | None = None
    file: Annotated[str, Field(pattern=r"^\w[\w.+~%!@=-]*(/\w[\w.+~%!@=-]*)*$")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")] | None = None


Pins = tuple[Pin, ...]


@dataclass
class Fetcher:
    store: Store
    offline: bool = False
    locked: Mapping[str, Pins] = field(default_factory=dict)
    lock_required: bool = False
    refresh: bool = False
    """Resolve afresh even where a recent answer is remembered."""
    stores_images: bool = False
    """Also copy images from the engine into the store, for a machine with no network."""
    used: dict[str, Pins] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)
    """Where files were just seen, by hash. Never stored: a lock must work behind any mirror."""

    def pins(self, label: str, request: object, resolve: Callable[[], Iterable[Pin]], *, fresh_for: float = 0) -> Pins:
        """The pins for `label`: the lock's, the remembered answer to `request`, or a new one."""
        if label in self.used:
            return self.used[label]
        if label in self.locked:
            found = self.locked[label]
        elif self.lock_required:
            raise BadInput(f"The lock has no entry for `{label}`.", "Run `ortbuild lock` on this machine.")
        else:
            found = self._answer(label, request, resolve, 0 if self.refresh else fresh_for)
        self.used[label] = found
        return found

    def note(self, label: str, pin: Pin) -> Pin:
        """Record an input that the recipe itself pins."""
        self.used[label] = (pin,)
        return pin

    def _answer(self, label: str, request: object, resolve: Callable[[], Iterable[Pin]], fresh_for: float) -> Pins:
        memo, codec = self.store.area("resolved") / f"{fingerprint(label, request)}.json", TypeAdapter(Pins)
        if memo.exists() and (self.offline or time.time() - memo.stat().st_mtime < fresh_for):
            try:
                return codec.validate_json(memo.read_bytes())
            except ValidationError:
                memo.unlink(missing_ok=True)
        self.require_network(f"`{label}`")
        found = tuple(resolve())
        write_atomically(memo, codec.dump_json(found).decode())
        return found

    def file(self, pin: Pin, locate: Callable[[], str]) -> Path:
        """The pinned file in the store. `locate` gives its address, and is asked only if need be."""
        if not pin.sha256:
            raise BadInput(f"The lock has no sha256 for {pin.name}.", "Run `ortbuild lock` again.")
        if stored := self.store.blob(pin.sha256):
            return stored
        name = Path(pin.file or pin.name).name
        self.require_network(name)
        return download(self.store, self.addresses.get(pin.sha256) or locate(), name, pin.sha256)

    def require_network(self, what: str) -> None:
        if self.offline:
            raise MissingPrerequisiteError(
                f"{what} is not in the store at {self.store.root}, and --offline forbids fetching it.",
                "Run `ortbuild fetch` for this recipe with a network, and bring its cache folder here.",
            )
