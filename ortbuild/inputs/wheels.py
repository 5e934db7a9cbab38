"""Fetches pinned wheels for any target into the store."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortbuild.binary.wheel import unpack_wheel
from ortbuild.errors import BuildFailed
from ortbuild.files import file_hash
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.resolver import NoWheel, resolve_wheels
from ortbuild.store import Store
from ortbuild.targets import Target

_HASH_DIGITS_IN_KEY = 24


@dataclass(frozen=True)
class StoredWheel:
    name: str
    """The wheel's file name. `path` may not show it, since the store names files by their hash."""
    path: Path
    sha256: str

    @classmethod
    def of(cls, file: Path) -> Self:
        """Describe a wheel file that still has its own name."""
        return cls(file.name, file, file_hash(file))

    def unpacked(self, store: Store) -> Path:
        """Return a folder with the wheel's files, which is checked and unpacked only once. Do not change it."""
        key = f"wheel-{self.sha256[:_HASH_DIGITS_IN_KEY]}"
        return store.tree(key, lambda folder: unpack_wheel(self.path, folder, self.name))


def fetch_wheels(
    fetcher: Fetcher,
    label: str,
    requirements: Sequence[str],
    target: Target,
    python: str,
    *,
    dependencies: bool = True,
    max_age: float = 0,
) -> list[StoredWheel]:
    """Resolve requirements and fetch their wheels. `label` is one of the purposes in `lock_keys`."""

    def resolve() -> list[Pin]:
        return resolve_wheels(fetcher, requirements, target, python, dependencies=dependencies)

    request = [sorted(requirements), dependencies]
    return pinned_wheels(fetcher, label, request, resolve, target=target, python=python, max_age=max_age)


def pinned_wheels(
    fetcher: Fetcher,
    label: str,
    request: object,
    resolve: Callable[[], list[Pin]],
    target: Target,
    python: str,
    max_age: float = 0,
) -> list[StoredWheel]:
    """Fetch wheels like `fetch_wheels`, but with the caller's own `resolve`. See `Fetcher.pins` for the arguments."""
    lock_key = lock_keys.wheels(label, target, python)
    preferred_platform = target.platform_tags()[0]
    pins = fetcher.pins(lock_key, request=[request, preferred_platform], resolve=resolve, max_age=max_age)
    return [fetch_wheel(fetcher, pin, target, python, resolve) for pin in pins]


def fetch_wheel(fetcher: Fetcher, pin: Pin, target: Target, python: str, resolve: Callable[[], object]) -> StoredWheel:
    """Fetch one pinned wheel.

    A pin has no URL, so the index is asked for that exact version. If it does not have the file, `resolve` repeats the
    request that produced the pin, which may know of other places.
    """

    def locate() -> str:
        # Resolving fills `fetcher.addresses`.
        with suppress(NoWheel):
            resolve_wheels(fetcher, [f"{pin.name}=={pin.version}"], target, python, dependencies=False)
        if pin.sha256 not in fetcher.addresses:
            with suppress(NoWheel):
                resolve()

        if pin.sha256 not in fetcher.addresses:
            raise BuildFailed(
                f"The index has no file of {pin.name} {pin.version} with the pinned sha256 {pin.sha256}.",
                "Check the index. Change the pin only if you know why the file changed.",
            )
        return fetcher.addresses[pin.sha256]

    stored = fetcher.file(pin, locate)
    return StoredWheel(name=pin.file or pin.name, path=stored, sha256=stored.name)
