"""Pinned wheels for any target, in the store."""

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


@dataclass(frozen=True)
class StoredWheel:
    name: str
    """The wheel's file name, which its place in the store lacks."""
    path: Path
    sha256: str

    @classmethod
    def of(cls, file: Path) -> Self:
        return cls(file.name, file, file_hash(file))

    def unpacked(self, store: Store) -> Path:
        """Checked and unpacked once. Read-only by agreement."""
        return store.tree(f"wheel-{self.sha256[:24]}", lambda tree: unpack_wheel(self.path, tree, self.name))


def fetch_wheels(
    fetcher: Fetcher,
    label: str,
    requirements: Sequence[str],
    target: Target,
    python: str,
    *,
    dependencies: bool = True,
    fresh_for: float = 0,
) -> list[StoredWheel]:
    def resolve() -> list[Pin]:
        return resolve_wheels(fetcher, requirements, target, python, dependencies=dependencies)

    return pinned_wheels(fetcher, label, [sorted(requirements), dependencies], resolve, target, python, fresh_for)


def pinned_wheels(
    fetcher: Fetcher,
    label: str,
    request: object,
    resolve: Callable[[], list[Pin]],
    target: Target,
    python: str,
    fresh_for: float = 0,
) -> list[StoredWheel]:
    label = lock_keys.wheels(label, target, python)
    pins = fetcher.pins(label, [request, target.platform_tags()[0]], resolve, fresh_for=fresh_for)
    return [fetch_wheel(fetcher, pin, target, python, resolve) for pin in pins]


def fetch_wheel(
    fetcher: Fetcher, pin: Pin, target: Target, python: str, resolve: Callable[[], object] = list
) -> StoredWheel:
    """`resolve` repeats the request that gave the pin, which may know places that the index does not."""

    def locate() -> str:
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

    return StoredWheel(pin.file or pin.name, fetcher.file(pin, locate), pin.sha256 or "")
