"""Fetches pinned wheels for any target into the store."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from typing_extensions import Self

from ortbuild.binary.archives.wheel import WheelTree, refuse_mismatches, unpack_wheel
from ortbuild.errors import BuildFailed
from ortbuild.files import file_hash
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Fetcher, Pin, Pins
from ortbuild.inputs.network.settings import package_indexes
from ortbuild.inputs.wheels.from_source import wheel_from_sdist
from ortbuild.inputs.wheels.pin_check import unmet_requirement
from ortbuild.inputs.wheels.request import WheelRequest
from ortbuild.inputs.wheels.resolver import NoWheel, resolve_request, resolve_wheels
from ortbuild.store import Store
from ortbuild.targets import Target

_HASH_DIGITS_IN_KEY = 24


@dataclass(frozen=True)
class StoredWheel:
    name: str
    """The wheel's file name. `path` may not show it, since the store names files by their hash."""
    path: Path
    sha256: str
    is_pinned: bool = False
    """Whether the file has the hash that an index or a lock gives for it. Then it is as its publisher made it."""
    sdist: Path | None = None
    """The published file that it was built from, if it was not published itself."""

    @classmethod
    def of(cls, file: Path) -> Self:
        """Describe a wheel file that still has its own name."""
        return cls(file.name, file, file_hash(file))

    @property
    def project(self) -> str:
        """The normalized name of the wheel's project."""
        distribution, _, _rest = self.name.partition("-")
        return canonicalize_name(distribution)

    @property
    def version(self) -> Version:
        _name, version, _build, _tags = parse_wheel_filename(self.name)
        return version

    def unpacked(self, store: Store) -> Path:
        """Return a folder with the wheel's files, which is checked and unpacked only once. Do not change it.

        A pinned wheel may differ from its RECORD: some publishers sign or strip their libraries after packing.
        """
        if not self.is_pinned:
            refuse_mismatches(self.name, self.record_mismatches(store))
        return self._unpacked_as_it_is(store)

    def record_mismatches(self, store: Store) -> dict[str, str]:
        """Return each path on which RECORD and the content disagree, with the words that say how."""
        tree = WheelTree(self._unpacked_as_it_is(store))
        return store.memo("record", self.sha256, dict[str, str], tree.record_mismatches)

    def _unpacked_as_it_is(self, store: Store) -> Path:
        key = f"wheel-{self.sha256[:_HASH_DIGITS_IN_KEY]}"
        return store.tree(key, lambda folder: unpack_wheel(self.path, folder, self.name, check_hashes=False))


def check_local_wheel(store: Store, wheel: StoredWheel) -> None:
    """Refuse a required wheel that differs from its RECORD. Nothing else shows that a local file is whole."""
    fix = (
        "Download or build the wheel again. If it was published like this, take it from an index, "
        "or list it in a requirements file with the `--hash` that its publisher gives."
    )
    refuse_mismatches(wheel.name, wheel.record_mismatches(store), fix)


def fetch_wheels(
    fetcher: Fetcher,
    label: str,
    requirements: Sequence[str],
    target: Target,
    python: str,
    *,
    dependencies: bool = True,
    without: Sequence[str] = (),
    max_age: float = 0,
) -> list[StoredWheel]:
    """Resolve requirements and fetch their wheels. `label` is one of the purposes in `lock_keys`.

    The packages in `without` count as present.
    """
    resolve = partial(resolve_wheels, fetcher, requirements, target, python, dependencies=dependencies, without=without)
    unmet = partial(unmet_requirement, requirements, target=target, python=python)
    request = [sorted(requirements), dependencies]
    return pinned_wheels(fetcher, label, request, resolve, target, python, max_age=max_age, unmet=unmet)


def pinned_wheels(
    fetcher: Fetcher,
    label: str,
    request: object,
    resolve: Callable[[], list[Pin]],
    target: Target,
    python: str,
    max_age: float = 0,
    *,
    unmet: Callable[[Pins], str | None] = lambda pins: None,
    index_options: Sequence[str] = (),
) -> list[StoredWheel]:
    """Fetch wheels like `fetch_wheels`, but with the caller's own `resolve`.

    The lock records `request`, and is stale once it changes. So it must hold all that `resolve` asks for, and nothing
    that differs between machines, such as a path. See `Fetcher.pins` and `Fetcher.record_request` for the arguments.
    """

    def fetch(pin: Pin) -> StoredWheel:
        return fetch_wheel(fetcher, pin, target, python, resolve, index_options)

    def resolve_and_check() -> list[Pin]:
        pins = resolve()
        for pin in pins:
            if pin.sha256 in fetcher.local_wheels:
                check_local_wheel(fetcher.store, fetch(pin))
        return pins

    lock_key = fetcher.record_request(lock_keys.wheels(label, target, python), request, unmet)
    preferred_platform = target.platform.wheel_platforms()[0]
    pins = fetcher.pins(
        lock_key, [request, preferred_platform], resolve_and_check, max_age=max_age, source=package_indexes
    )
    return [fetch(pin) for pin in pins]


def fetch_wheel(
    fetcher: Fetcher,
    pin: Pin,
    target: Target,
    python: str,
    resolve: Callable[[], object],
    index_options: Sequence[str] = (),
) -> StoredWheel:
    """Fetch one pinned wheel.

    A pin has no URL, so the indexes are asked for that exact version, with the `index_options` of any requirements
    files. If none has the file, `resolve` repeats the request that produced the pin, which may know of other places.
    """
    requirement = f"{pin.name}=={pin.version}"
    is_sdist = pin.file is not None and not pin.file.endswith(".whl")
    exact_version = WheelRequest(
        [requirement], target, python, dependencies=False, options=index_options, takes_sdists=is_sdist
    )

    def locate() -> str:
        # Resolving fills `fetcher.addresses`.
        with suppress(NoWheel):
            resolve_request(fetcher, exact_version)
        if pin.sha256 not in fetcher.addresses:
            with suppress(NoWheel):
                resolve()

        if pin.sha256 not in fetcher.addresses:
            raise BuildFailed(
                f"The index has no file of {pin.name} {pin.version} with the pinned sha256 {pin.sha256}.",
                f"Check the index. If you know why the file changed, run `ortbuild lock --upgrade-package {pin.name}`.",
            )
        return fetcher.addresses[pin.sha256]

    stored = fetcher.file(pin, locate)
    if is_sdist:
        wheel = wheel_from_sdist(fetcher, stored, Path(str(pin.file)).name, pin.name)
        return replace(StoredWheel.of(wheel), sdist=stored)
    return StoredWheel(name=pin.file or pin.name, path=stored, sha256=stored.name, is_pinned=True)
