"""Runs Windows programs under Wine, set up to hide nothing that a stock Windows lacks."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import share_tree
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.files import files_under
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.python import conda_python
from ortbuild.progress import log
from ortbuild.results import Mode
from ortbuild.runners.base import HOST_PATHS, Finished
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target
from ortbuild.targets.libraries import is_vc_runtime, ships_with_python

# Wine's own Visual C++ runtime would stand in for a missing one. Its ucrtbase is too old for NumPy,
# its WMI crashes Python's platform module, and Mono and Gecko would open download dialogs.
_OVERRIDES = (
    "msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,vcruntime140,vcruntime140_1,concrt140,vcomp140=n;"
    "ucrtbase=n,b;wbemprox,mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d"
)


def find_wine() -> str:
    if wine := process.find_tool("wine", "wine64"):
        return wine
    raise MissingPrerequisiteError(
        "Wine is not installed.", "Install the wine and wine64 packages, or verify on Windows."
    )


def stock_python(fetcher: Fetcher, target: Target, version: str) -> Path:
    """conda-forge's Python, less the parts of the Visual C++ runtime that python.org's does not bring."""
    prefix, executable = conda_python(fetcher, target, version)

    def fill(folder: Path) -> None:
        for file in files_under(share_tree(prefix, folder)):
            if is_vc_runtime(file.name) and not ships_with_python(file.name):
                file.unlink()

    return fetcher.store.tree(f"stock-{prefix.parent.name}", fill, volatile="*.pyc") / executable.name


@dataclass(frozen=True)
class WineRunner:
    wine: str
    store: Store
    ucrt: Path
    """Microsoft's C runtime, which Windows has."""
    python: Path | None
    mode: Mode = "emulated"
    machine: str = "Wine as Windows 10, without its own Visual C++ runtime"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        version = process.run([self.wine, "--version"], env={"WINEDEBUG": "-all"}).stdout
        # Wine refuses a prefix of another user's.
        prefix = self.store.tree(
            f"wine-{fingerprint(version, os.getuid(), self.ucrt)}", self._create_prefix, volatile="*"
        )
        command = [self.wine, str(job / program if program else self.python), *arguments]
        # The loader names a missing DLL only on this channel.
        env = _environment(prefix) | {"WINEDEBUG": "-all,err+module"}
        return process.run(command, cwd=job, env=env, timeout=timeout, check=False)

    def _create_prefix(self, prefix: Path) -> None:
        log.info("Setting up Wine")
        process.run([self.wine, "winecfg", "-v", "win10"], env=_environment(prefix))
        builtin = prefix / "drive_c" / "windows" / "system32" / self.ucrt.name
        builtin.unlink(missing_ok=True)
        shutil.copy(self.ucrt, builtin)


def _environment(prefix: Path) -> dict[str, str | None]:
    return {
        **HOST_PATHS,
        **dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "WINEPATH")),
        "WINEPREFIX": str(prefix),
        "WINEARCH": "win64",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": _OVERRIDES,
        "LC_ALL": "C.UTF-8",
    }
