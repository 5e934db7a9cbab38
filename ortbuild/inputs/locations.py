"""A recipe's locations, as folders to read from."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from packaging.requirements import Requirement

from ortbuild.binary.archive import sole_folder, unpack
from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.git import fetch_git
from ortbuild.inputs.resolver import locate_anywhere
from ortbuild.inputs.settings import debian_mirror
from ortbuild.inputs.wheels import fetch_wheel
from ortbuild.recipe import Location
from ortbuild.store import Store
from ortbuild.targets import host


@dataclass(frozen=True)
class Tree:
    folder: Path
    """Read-only: it is the store's, or the user's own."""
    identity: str | None
    """Names the content for good. None for a local folder, which may change."""
    overlay: Path | None = None


def fetch_location(fetcher: Fetcher, label: str, location: Location) -> Tree:
    identity: str | None = None
    if location.git and location.ref:
        root, identity = fetch_git(fetcher, label, location.git, location.ref)
    elif location.path and location.path.is_dir():
        root = location.path
    else:
        archive, name, identity = _archive(fetcher, label, location)
        root = unpacked(fetcher.store, archive, name, identity)
    # An archive's single top folder is not part of `subdir`, but may be named.
    starts = [root] if location.git or identity is None else [sole_folder(root), root]
    for start in starts:
        if (folder := start / (location.subdir or "")).is_dir():
            return Tree(folder, identity and f"{identity}/{location.subdir}", location.overlay)
    top = ", ".join(sorted(entry.name for entry in starts[0].iterdir())[:12])
    raise BadInput(f"{label} has no folder `{location.subdir}`.", f"Correct `subdir`. Its top level has: {top}")


def unpacked(store: Store, archive: Path, name: str, sha256: str) -> Path:
    return store.tree(f"archive-{sha256[:24]}", lambda folder: unpack(archive, folder, name=name))


def _archive(fetcher: Fetcher, label: str, location: Location) -> tuple[Path, str, str]:
    if location.path:
        actual = file_hash(location.path)
        if location.sha256 not in (None, actual):
            raise BadInput(
                f"{location.path} has the sha256 {actual}, not {location.sha256}.",
                "Check the file, then correct `sha256`.",
            )
        return location.path, location.path.name, actual
    if location.pypi:
        wanted = Requirement(location.pypi)
        versions = [part.version for part in wanted.specifier if part.operator == "=="]
        if len(versions) != 1:
            raise BadInput(f"{label}: `pypi` needs one exact version.", f"Write `{wanted.name}==VERSION`.")
        pin = fetcher.note(label, Pin(name=wanted.name, version=versions[0], sha256=location.sha256))
        wheel = fetch_wheel(fetcher, pin, host(), host().python, lambda: locate_anywhere(fetcher, pin))
        return wheel.path, f"{wanted.name}.whl", wheel.sha256
    pool_path = (location.debian or "").removeprefix("pool/")
    if not pool_path.startswith(("main/", "contrib/", "non-free")):
        pool_path = f"main/{pool_path}"
    name = Path(urlsplit(location.url).path if location.url else pool_path).name or label
    pin = fetcher.note(label, Pin(name=name, sha256=location.sha256))
    archive = fetcher.file(pin, lambda: location.url or f"{debian_mirror()}/pool/{pool_path}")
    return archive, name, archive.name
