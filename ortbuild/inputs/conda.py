"""conda-forge packages for any target. rattler solves; unpacking them runs no code."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ortbuild.binary.archive import unpack
from ortbuild.errors import BuildFailed, MissingPrerequisiteError
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import DAY, Fetcher, Pin
from ortbuild.inputs.settings import conda_channel
from ortbuild.process import last_lines
from ortbuild.store import fingerprint
from ortbuild.targets import Target

SUBDIRS = {
    "linux-x86_64": "linux-64",
    "linux-aarch64": "linux-aarch64",
    "windows-x86_64": "win-64",
    "macos-aarch64": "osx-arm64",
    "macos-x86_64": "osx-64",
}


def conda_prefix(fetcher: Fetcher, specs: Sequence[str], target: Target, fresh_for: float = DAY) -> Path:
    """A folder with `specs` and their dependencies. Each package's `info` is in `conda-meta/<name>`."""
    if target.system not in SUBDIRS:
        raise MissingPrerequisiteError(
            f"conda-forge has no {', '.join(specs)} for {target.system}.", "Use the target's own Python version."
        )
    subdir, system = SUBDIRS[target.system], _system_packages(target)
    label = lock_keys.conda(specs, target, subdir)
    pins = fetcher.pins(label, [subdir, system], lambda: _solve(fetcher, specs, subdir, system), fresh_for=fresh_for)

    def fill(prefix: Path) -> None:
        (prefix / "conda-meta").mkdir()
        for pin in pins:
            unpack(_package(fetcher, pin), prefix, name=pin.file, as_root=True)
            (prefix / "info").rename(prefix / "conda-meta" / Path(pin.name).name)

    return fetcher.store.tree(f"conda-{fingerprint([pin.sha256 for pin in pins])}", fill, volatile="*.pyc")


def _package(fetcher: Fetcher, pin: Pin) -> Path:
    def locate() -> str:
        from rattler import Channel

        return f"{Channel(conda_channel()).base_url.rstrip('/')}/{pin.file}"

    return fetcher.file(pin, locate)


def _system_packages(target: Target) -> dict[str, str]:
    if target.os == "linux":
        return {"__unix": "0", "__linux": "4.18", "__glibc": target.glibc or "0"}
    return {"__win": "10"} if target.os == "windows" else {"__unix": "0", "__osx": target.macos or "14"}


def _solve(fetcher: Fetcher, specs: Sequence[str], subdir: str, system: dict[str, str]) -> list[Pin]:
    import rattler  # slow to import, and a warm build does without it
    from rattler.exceptions import GatewayError, SolverError

    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in system.items()
    ]
    gateway = rattler.Gateway(cache_dir=fetcher.store.area("indexes") / "conda")
    platforms = [rattler.Subdir(subdir), rattler.Subdir("noarch")]
    solve = partial(rattler.solve, [conda_channel()], specs, gateway, platforms=platforms, virtual_packages=virtual)
    try:
        try:  # some builds of SQLite bring 38 MB of ICU and a libstdc++ of their own
            records = asyncio.run(solve(constraints=["icu <0"]))
        except SolverError:
            records = asyncio.run(solve())
    except (SolverError, GatewayError) as error:
        raise (MissingPrerequisiteError if isinstance(error, SolverError) else BuildFailed)(
            f"Cannot get {', '.join(specs)} for {subdir} from conda-forge:\n{last_lines(str(error))}",
            "Check the version, or set ORTBUILD_CONDA_CHANNEL to a mirror's address.",
        ) from error
    return [
        Pin(
            name=record.name.normalized,
            version=str(record.version),
            file=f"{record.subdir}/{record.file_name}",
            sha256=record.sha256.hex() if record.sha256 else None,
        )
        for record in sorted(records, key=lambda record: record.name.normalized)
    ]
