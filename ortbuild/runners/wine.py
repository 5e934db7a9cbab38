"""Runs Windows programs under Wine, set up so that a DLL that is missing on a stock Windows is missing here too."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import share_tree
from ortbuild.binary.pe.forwarding_dll import forwarding_dll
from ortbuild.binary.pe.symbols import read_exports
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.files import files_under
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.python import conda_python
from ortbuild.progress import log
from ortbuild.results import Mode
from ortbuild.runners.base import ACCESS_VIOLATION, ILLEGAL_INSTRUCTION, WITHOUT_HOST_PATHS, Finished, display_variables
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target, board
from ortbuild.targets.libraries import is_vc_runtime, matches, ships_with_python
from ortbuild.targets.tables import library_table

# Wine says the same of a function that a DLL of the artifact lacks.
_UNIMPLEMENTED = re.compile(r"to unimplemented function (?P<function>(?P<dll>\S+\.dll)\.\w+)")
_EXCEPTIONS_BY_MESSAGE = {
    "wine: Unhandled illegal instruction": ILLEGAL_INSTRUCTION,
    "wine: Unhandled page fault": ACCESS_VIOLATION,
}
_ICU = "icuuc.dll"
_RANDOM_SOURCE = "bcryptprimitives.dll"
# In Wine's notation, `n` loads only a native DLL, `n,b` falls back to Wine's built-in one, and `d` disables the DLL.
_DLL_OVERRIDES = (
    # Wine's own Visual C++ runtime would stand in for a missing one.
    "msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,vcruntime140,vcruntime140_1,concrt140,vcomp140=n;"
    # Wine's ucrtbase is too old for NumPy.
    "ucrtbase,mscms=n,b;"
    # Wine's WMI crashes Python's platform module, and Mono and Gecko would open download dialogs.
    "wbemprox,mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d"
)


def find_wine() -> str:
    wine = process.find_tool("wine", "wine64")
    if not wine:
        raise MissingPrerequisiteError(
            "Wine is not installed.",
            "Install the wine and wine64 packages, or verify on Windows.",
        )
    return wine


def stock_python(fetcher: Fetcher, target: Target, version: str) -> Path:
    """Return conda-forge's Python, without the parts of the Visual C++ runtime that python.org's does not include."""
    python = conda_python(fetcher, target, version)

    def copy_without_extra_dlls(folder: Path) -> None:
        share_tree(python.prefix, folder)
        for file in files_under(folder):
            if is_vc_runtime(file.name) and not ships_with_python(file.name):
                file.unlink()

    prefix_key = python.prefix.parent.name
    folder = fetcher.store.tree(f"stock-{prefix_key}", copy_without_extra_dlls, volatile="*.pyc")
    return folder / python.executable.name


@dataclass(frozen=True)
class WineRunner:
    wine: str
    store: Store
    ucrt: Path
    """Microsoft's C runtime, which is part of every Windows."""
    python: Path | None
    icu: Path | None = None
    """A folder with the DLLs of ICU, for a desktop."""
    display: str | None = None
    isolation: tuple[str, ...] = ()
    """A command to start Wine through. Wine's server opens the files, so such a run has a server of its own."""
    mode: Mode = "emulated"
    machine: str = "Wine as Windows 10, without its own Visual C++ runtime"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        prefix = _copy_of_prefix(self._prefix(), job / "wine") if self.isolation else self._prefix()
        env = _environment(prefix) | display_variables(self.display)
        env["WINEDEBUG"] = "-all,err+module"  # the loader names a missing DLL only on this channel
        executable = job / program if program else self.python
        command = [*self.isolation, self.wine, str(executable), *arguments]
        finished = process.run(command, cwd=job, env=env, timeout=timeout, check=False)

        gap = _UNIMPLEMENTED.search(finished.stderr)
        if gap and finished.returncode != 0 and matches(gap["dll"], library_table().standard["windows"]):
            message = f"This Wine lacks {gap['function']}, which is part of Windows."
            raise MissingPrerequisiteError(message, "Use a newer Wine, or run `ortbuild verify` on Windows.")

        finished.returncode = _windows_exit_code(finished)
        if finished.returncode == ILLEGAL_INSTRUCTION and "amx_tile" in board.CPUINFO.read_text("utf-8").split():
            # On Linux a process must ask before it uses AMX. Windows code does not ask, and int8 kernels use AMX.
            raise MissingPrerequisiteError(
                "It stopped at an illegal instruction. Likely cause: this CPU has Intel AMX, which fails under Wine.",
                "Run `ortbuild verify` on Windows, or on a CPU without AMX.",
            )
        return finished

    def _prefix(self) -> Path:
        """Return the Wine prefix. Each user has their own, since Wine refuses one that belongs to another user."""
        version = process.run([self.wine, "--version"], env={"WINEDEBUG": "-all"}).stdout
        key = fingerprint(version, os.getuid(), self.ucrt, self.icu, _DLL_OVERRIDES)
        return self.store.tree(f"wine-{key}", self._create_prefix, volatile="*")

    def _create_prefix(self, prefix: Path) -> None:
        log.info("Setting up Wine")
        process.run([self.wine, "winecfg", "-v", "win10"], env=_environment(prefix))

        installed_ucrt = prefix / "drive_c" / "windows" / "system32" / self.ucrt.name
        installed_ucrt.unlink(missing_ok=True)
        shutil.copy(self.ucrt, installed_ucrt)

        # Every Windows 10 has this DLL, and every extension that is written in Rust imports it. Wine 8 lacks it.
        random_source = installed_ucrt.with_name(_RANDOM_SOURCE)
        if not random_source.exists():
            random_source.write_bytes(forwarding_dll(_RANDOM_SOURCE, {"ProcessPrng": "advapi32.SystemFunction036"}))
        if self.icu:
            _install_icu(self.icu, installed_ucrt.parent)
            _turn_off_colour_profiles(installed_ucrt.parent)


def _copy_of_prefix(prefix: Path, copy: Path) -> Path:
    """Return a prefix that shares only Windows itself with the original. Each prefix gets its own server."""
    if not copy.exists():
        shutil.copytree(prefix, copy, symlinks=True, ignore=shutil.ignore_patterns("windows", "wineserver"))
        (copy / "drive_c" / "windows").symlink_to(prefix / "drive_c" / "windows")
    return copy


def _windows_exit_code(finished: Finished) -> int:
    """On Windows, a crash's exit code is its exception. Linux passes on only the lowest byte of that."""
    for message, exception in _EXCEPTIONS_BY_MESSAGE.items():
        if message in finished.stderr and finished.returncode == exception & 0xFF:
            return exception
    return finished.returncode


def _turn_off_colour_profiles(system_folder: Path) -> None:
    """Qt asks for the screen's profile, and Wine 8 aborts in the middle of that. A call that returns 0 just fails."""
    library = system_folder / "mscms.dll"
    forwards = dict.fromkeys(read_exports(library), "ntdll.RtlGetCurrentTransaction")
    library.unlink()
    library.write_bytes(forwarding_dll(library.name, forwards))


def _install_icu(source: Path, system_folder: Path) -> None:
    """Windows 10 has ICU, without the version that others put into its names. Qt imports it, and Wine 8 lacks it."""
    if (system_folder / _ICU).exists():
        return
    library = next(source.glob("icuuc[0-9]*.dll"))
    version = library.stem.removeprefix("icuuc")
    for file in (library, source / f"icudt{version}.dll"):
        shutil.copy(file, system_folder)
    versioned = [name for name in read_exports(library) if name.endswith(f"_{version}")]
    forwards = {name.removesuffix(f"_{version}"): f"{library.stem}.{name}" for name in versioned}
    (system_folder / _ICU).write_bytes(forwarding_dll(_ICU, forwards))


def _environment(prefix: Path) -> dict[str, str | None]:
    return {
        **WITHOUT_HOST_PATHS,
        "DISPLAY": None,
        "WAYLAND_DISPLAY": None,
        "WINEPATH": None,
        "WINEPREFIX": str(prefix),
        "WINEARCH": "win64",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": _DLL_OVERRIDES,
        "LC_ALL": "C.UTF-8",
    }
