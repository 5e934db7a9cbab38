"""A root folder of Debian packages for any architecture, made without root and without running them."""

import json
import lzma
import re
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.archive import unpack
from ortbuild.binary.packages import DEBIAN_OWNERS
from ortbuild.errors import BuildFailed, MissingPrerequisiteError
from ortbuild.inputs import lock_keys
from ortbuild.inputs.download import download
from ortbuild.inputs.fetcher import DAY, Fetcher, Pin
from ortbuild.inputs.settings import debian_mirror
from ortbuild.store import fingerprint
from ortbuild.targets.architectures import ARCHITECTURES

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Only installation scripts need these, and none is run.
_FOR_SCRIPTS = re.compile(r"dpkg|debconf.*|perl.*|install-info|tar|mime-support|media-types|netbase|tzdata")
_MOUNT_POINTS = ("dev", "proc", "sys", "tmp", "job", "python", "etc")


def debian_root(
    fetcher: Fetcher,
    release: str,
    arch: str,
    packages: Sequence[str],
    *,
    dependencies: bool = True,
    owners: bool = False,
) -> Path:
    """With `owners`, it notes each library's package, for a repair that takes from it."""
    arch = ARCHITECTURES[arch].debian
    label = lock_keys.debian(release, arch, packages, dependencies=dependencies)
    pins = fetcher.pins(
        label, None, lambda: _resolve(fetcher, release, arch, packages, dependencies), fresh_for=7 * DAY
    )

    def fill(root: Path) -> None:
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        for name in _MOUNT_POINTS:
            (root / name).mkdir()
        owner_of: dict[str, tuple[str, str | None]] = {}
        for pin in pins:
            unpack(_package(fetcher, pin), root, name=f"{pin.name}.deb", as_root=True)
            if owners:
                owner_of = {file.name: (pin.name, pin.version) for file in root.glob("usr/lib/**/lib*.so*")} | owner_of
        if owners:
            (root / DEBIAN_OWNERS).write_text(json.dumps(owner_of), encoding="ascii")
        # What update-alternatives would do.
        for library in [*root.glob("usr/lib/*/blas/*.so.3"), *root.glob("usr/lib/*/lapack/*.so.3")]:
            (library.parents[1] / library.name).symlink_to(library.relative_to(library.parents[1]))

    name = f"{'owned-' if owners else ''}root-{fingerprint([pin.sha256 for pin in pins])}"
    return fetcher.store.tree(name, fill, volatile="*.pyc")


def _package(fetcher: Fetcher, pin: Pin) -> Path:
    return fetcher.file(pin, lambda: f"{debian_mirror()}/{pin.file}")


def _resolve(fetcher: Fetcher, release: str, arch: str, packages: Sequence[str], dependencies: bool) -> list[Pin]:
    index = _index(fetcher, release, arch)
    chosen: dict[str, Pin] = {}
    waiting = list(packages)
    while waiting:
        name = waiting.pop()
        if name in chosen or _FOR_SCRIPTS.fullmatch(name) or (name not in index and name not in packages):
            continue  # a name without a package is one that another package provides
        if name not in index:
            raise BuildFailed(f"Debian {release} has no package {name} for {arch}.", "Check the mirror.")
        fields = dict(re.findall(r"^([\w-]+): (.*)", index[name], re.MULTILINE))
        chosen[name] = Pin(name=name, version=fields["Version"], file=fields["Filename"], sha256=fields["SHA256"])
        needs = f"{fields.get('Pre-Depends', '')},{fields.get('Depends', '')}"
        waiting += re.findall(r"(?:^|,)\s*([\w.+-]+)", needs) if dependencies else []
    return [chosen[name] for name in sorted(chosen)]


def _index(fetcher: Fetcher, release: str, arch: str) -> dict[str, str]:
    base, name = f"{debian_mirror()}/dists/{release}", f"main/binary-{arch}/Packages.xz"
    listing = _trusted_text(download(fetcher.store, f"{base}/InRelease", f"Debian {release}'s index", None), base)
    if not (found := re.search(rf"^ ([0-9a-f]{{64}}) +\d+ {name}$", listing, re.MULTILINE)):
        raise BuildFailed(f"The Debian mirror has no {arch} packages of {release}.", "Set ORTBUILD_DEBIAN_MIRROR.")
    packed = download(fetcher.store, f"{base}/{name}", f"Debian {release}'s {arch} package list", found[1])
    stanzas = lzma.decompress(packed.read_bytes()).decode().split("\n\n")
    return {stanza.partition("\n")[0].removeprefix("Package: "): stanza for stanza in stanzas}


def _trusted_text(signed: Path, address: str) -> str:
    """These packages get run, so their hashes must come over TLS or under Debian's signature."""
    if not address.startswith("http:"):
        return signed.read_text(encoding="utf-8")
    gpgv = process.find_tool("gpgv")
    if gpgv and KEYRING.exists():
        result = process.run([gpgv, "--status-fd=2", "--keyring", KEYRING, "--output", "-", signed], check=False)
        if "[GNUPG:] GOODSIG" in result.stderr and "[GNUPG:] BADSIG" not in result.stderr:
            return result.stdout
    raise MissingPrerequisiteError(
        f"The signature of {address}/InRelease cannot be confirmed.",
        "Install current gpgv and debian-archive-keyring packages, or set ORTBUILD_DEBIAN_MIRROR to an https mirror.",
    )
