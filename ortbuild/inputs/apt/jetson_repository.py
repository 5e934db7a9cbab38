"""Packages from NVIDIA's apt repository for Jetsons, or from a mirror of it."""

import base64
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BadInput, BuildFailed
from ortbuild.inputs import lock_keys
from ortbuild.inputs.apt.index import fetch_stanzas, fields_of, pin_of, read_signed
from ortbuild.inputs.fetcher import TOOLS_MAX_AGE, Fetcher
from ortbuild.inputs.network.download import download
from ortbuild.inputs.pins import Pin
from ortbuild.store import Store
from ortbuild.targets import numbers

MIRROR_VARIABLE = "ORTBUILD_JETSON_MIRROR"
KEY_VARIABLE = "ORTBUILD_JETSON_KEY"
_REPOSITORY = "https://repo.download.nvidia.com/jetson"
_KEY_FILE = "jetson-ota-public.asc"
# The key comes from the server that it is to vouch for, so only this fingerprint makes it NVIDIA's.
_NVIDIAS_KEY = "3C6D1FF3100C8C3ABB0869C0E6543461A9996195"
_ARMORED_KEY = re.compile(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----.*?\n\s*\n(.*?)\n[=-]", re.DOTALL)


def fetch_packages(fetcher: Fetcher, suite: str, names: Sequence[str], series: str) -> list[Path]:
    """Return the packages' .deb files, all in one version: the newest of `series` that each of them has."""
    key = lock_keys.jetpack_packages(suite, series)
    resolve = partial(_resolve, fetcher.store, suite, names, series)
    trusted_source = [_mirror(), os.environ.get(KEY_VARIABLE)]
    pins = fetcher.pins(key, names, resolve, max_age=TOOLS_MAX_AGE, source=lambda: trusted_source)
    return [_fetch_package(fetcher, pin) for pin in pins]


def _mirror() -> str:
    return (os.environ.get(MIRROR_VARIABLE) or _REPOSITORY).rstrip("/")


def _fetch_package(fetcher: Fetcher, pin: Pin) -> Path:
    return fetcher.file(pin, locate=lambda: f"{_mirror()}/common/{pin.file}")


def _resolve(store: Store, suite: str, names: Sequence[str], series: str) -> list[Pin]:
    release_url = f"{_mirror()}/common/dists/{suite}"
    release_text = _trusted_text(store, release_url)
    stanzas = fetch_stanzas(store, release_url, release_text, "arm64", f"the package list of Jetson Linux {suite}")

    by_version: dict[str, dict[str, Pin]] = {}
    for fields in map(fields_of, stanzas):
        if fields.get("Package") in names and fields["Version"].startswith(f"{series}."):
            by_version.setdefault(fields["Version"], {})[fields["Package"]] = pin_of(fields)

    complete = [version for version, pins in by_version.items() if len(pins) == len(names)]
    if not complete:
        raise BuildFailed(
            f"{release_url} has no one version {series} of all of {', '.join(names)}.",
            f"Check that {MIRROR_VARIABLE} names a whole mirror.",
        )
    newest = by_version[max(complete, key=numbers)]
    return [newest[name] for name in sorted(names)]


def _trusted_text(store: Store, release_url: str) -> str:
    gpgv = process.require_tool("gpgv", "Install gpgv, which checks the repository's signature.")
    release_file = download(store, f"{release_url}/InRelease", "the index of NVIDIA's Jetson repository", expected=None)

    own_key = os.environ.get(KEY_VARIABLE)
    if own_key and not Path(own_key).is_file():
        raise BadInput(f"{KEY_VARIABLE} names {own_key}, which is not a file.", "Name the mirror's public key.")
    key_file = Path(own_key) if own_key else download(store, f"{_mirror()}/{_KEY_FILE}", _KEY_FILE, expected=None)

    with store.scratch() as scratch:
        keyring = scratch / "keyring.gpg"
        keyring.write_bytes(_without_armor(key_file.read_bytes()))
        signed = read_signed(gpgv, release_file, keyring)
    if signed and (own_key or _NVIDIAS_KEY in signed.keys):
        return signed.text

    signer = f"the key in {own_key}" if own_key else f"NVIDIA's key {_NVIDIAS_KEY}"
    raise BuildFailed(
        f"{release_url}/InRelease is not signed with {signer}.",
        f"If your mirror signs with a key of its own, set {KEY_VARIABLE} to the file of its public key.",
    )


def _without_armor(key: bytes) -> bytes:
    """gpgv reads only binary keys."""
    return b"".join(base64.b64decode(block) for block in _ARMORED_KEY.findall(key)) or key
