"""Resolves requests to pins and fetches pinned files, following the lock and `--offline`."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.files import write_atomically
from ortbuild.inputs.download import download
from ortbuild.progress import log
from ortbuild.store import Store, fingerprint
from ortbuild.yamlfile import StrictModel

DAY = 24 * 60 * 60
TOOLS_MAX_AGE = 30 * DAY
"""How long to keep the versions of tools that end up in no artifact. A new release of one would start a new compile."""

_RELATIVE_PATH = r"^\w[\w.+~%!@=-]*(/\w[\w.+~%!@=-]*)*$"
_SHA256 = r"^[0-9a-f]{64}$"
_GIT_COMMIT = r"^[0-9a-f]{40,64}$"


class Pin(StrictModel):
    """One exact input: a file and its hash, or a git commit."""

    name: str
    version: str | None = None
    file: Annotated[str, Field(pattern=_RELATIVE_PATH)] | None = None
    sha256: Annotated[str, Field(pattern=_SHA256)] | None = None
    commit: Annotated[str, Field(pattern=_GIT_COMMIT)] | None = None


Pins = tuple[Pin, ...]


@dataclass
class Fetcher:
    """Decides where each input comes from: the lock, the store or the network."""

    store: Store
    offline: bool = False
    locked: Mapping[str, Pins] = field(default_factory=dict)
    """The lock's pins, by lock key."""
    locked_requests: Mapping[str, str] = field(default_factory=dict)
    """A fingerprint of the request that each of the lock's sets of wheels was resolved for. Older locks have none."""
    lock_required: bool = False
    """Refuse any input that the lock does not pin."""
    refresh: bool = False
    """Resolve again even if a recent result is cached."""
    stores_images: bool = False
    """Also copy images from the engine into the store, for a machine with no network."""
    used: dict[str, Pins] = field(default_factory=dict)
    """The pins that have been handed out so far, by lock key."""
    requests: dict[str, str] = field(default_factory=dict)
    """A fingerprint of each request for wheels so far, by lock key."""
    local_wheels: set[str] = field(default_factory=set)
    """The SHA-256 of each wheel that resolving has found on this machine, with no hash to hold it against."""
    addresses: dict[str, str] = field(default_factory=dict)
    """The URLs that resolving has turned up, by SHA-256. They are never stored: a lock must work behind any mirror."""

    def pins(self, label: str, request: object, resolve: Callable[[], Iterable[Pin]], *, max_age: float = 0) -> Pins:
        """Return the pins for the lock key `label`.

        They come from the lock, or else from a cached result for the same `request` that is less than `max_age`
        seconds old, or else from calling `resolve`.
        """
        if label in self.used:
            return self.used[label]

        if label in self.locked:
            pins = self.locked[label]
        elif self.lock_required:
            raise BadInput(
                f"The lock has no entry for `{label}`: it is stale, or was made on another kind of machine.",
                "Run `ortbuild lock` on this machine.",
            )
        else:
            max_age = 0 if self.refresh else max_age
            pins = self._resolve_with_cache(label, request, resolve, max_age)

        self.used[label] = pins
        return pins

    def record_request(self, label: str, request: object, unmet: Callable[[Pins], str | None]) -> str:
        """Note what the lock key `label` stands for, and stop following an entry that stands for something else.

        An entry of an older lock is judged by its pins: `unmet` returns a requirement that they do not meet, or None.
        Return the key to use, which is `label` unless another request of the same recipe has that key too.
        """
        digest = fingerprint(request)
        distinct_label = f"{label} {digest}"
        is_taken = self.requests.get(label, digest) != digest
        if is_taken or distinct_label in self.locked:
            label = distinct_label
        self.requests[label] = digest

        if label in self.locked_requests:
            if self.locked_requests[label] != digest:
                self._reject_entry(label, "was resolved for other requirements")
        elif label in self.locked:
            requirement = unmet(self.locked[label])
            if requirement:
                self._reject_entry(label, f"does not meet {requirement}")
        return label

    def _reject_entry(self, label: str, reason: str) -> None:
        problem = f"The lock is stale: its entry `{label}` {reason}."
        if self.lock_required:
            raise BadInput(problem, "Run `ortbuild lock` on this machine.")

        log.warning("%s The entry is ignored; `ortbuild lock` renews it.", problem)
        self.locked = {key: pins for key, pins in self.locked.items() if key != label}
        self.locked_requests = {key: digest for key, digest in self.locked_requests.items() if key != label}

    def record_pin(self, label: str, pin: Pin) -> Pin:
        """Record an input that the recipe itself pins."""
        self.used[label] = (pin,)
        return pin

    def _resolve_with_cache(
        self, label: str, request: object, resolve: Callable[[], Iterable[Pin]], max_age: float
    ) -> Pins:
        cache_file = self.store.area("resolved") / f"{fingerprint(label, request)}.json"
        adapter = TypeAdapter(Pins)
        if self._is_usable(cache_file, max_age):
            try:
                return adapter.validate_json(cache_file.read_bytes())
            except ValidationError:
                cache_file.unlink(missing_ok=True)

        self.require_network(f"`{label}`")
        pins = tuple(resolve())
        write_atomically(cache_file, adapter.dump_json(pins).decode())
        return pins

    def _is_usable(self, cache_file: Path, max_age: float) -> bool:
        """Return whether a cached result exists and is recent enough. Offline, any age will do."""
        if not cache_file.exists():
            return False
        if self.offline:
            return True
        age = time.time() - cache_file.stat().st_mtime
        return age < max_age

    def file(self, pin: Pin, locate: Callable[[], str]) -> Path:
        """Return the pinned file in the store. `locate` returns its URL, and is called only if that is needed."""
        if not pin.sha256:
            raise BadInput(f"The lock has no sha256 for {pin.name}.", "Run `ortbuild lock` again.")
        stored = self.store.blob(pin.sha256)
        if stored:
            return stored

        name = Path(pin.file or pin.name).name
        self.require_network(name)
        url = self.addresses.get(pin.sha256)
        if not url:
            url = locate()
        return download(self.store, url, name, expected=pin.sha256)

    def require_network(self, what: str) -> None:
        """Raise an error that names the missing input `what`, if `--offline` was given."""
        if self.offline:
            raise MissingPrerequisiteError(
                f"{what} is not in the store at {self.store.root}, and --offline forbids fetching it.",
                "Run `ortbuild fetch` for this recipe with a network, and bring its cache folder here.",
            )
