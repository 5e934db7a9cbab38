"""Where a target's code runs: here, in a clean root, under qemu or Wine, or on a device."""

from contextlib import suppress

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.python import host_python
from ortbuild.progress import log
from ortbuild.runners.base import Runner
from ortbuild.runners.host import HostRunner
from ortbuild.runners.namespace import NamespaceRunner, namespaces_work
from ortbuild.runners.qemu import QemuRunner, find_qemu
from ortbuild.runners.roots import system_root
from ortbuild.runners.ssh import connect
from ortbuild.runners.wine import WineRunner, find_wine, stock_python
from ortbuild.targets import Target, host, numbers
from ortbuild.targets.board import is_this_board

__all__ = ["Runner", "choose_runner", "missing_emulator"]


def missing_emulator(target: Target) -> MissingPrerequisiteError | None:
    """Why this machine cannot run the target's code at all. Needs no network."""
    try:
        if not _is_native(target):
            _emulator(target)
    except MissingPrerequisiteError as lack:
        return lack
    return None


def choose_runner(
    fetcher: Fetcher, target: Target, python: str | None, *, device: str | None = None, clean: bool = False
) -> Runner:
    """The closest thing to the target that is at hand, with what it needs fetched.

    `python` is None for an artifact that brings its own. `clean` prefers a root that holds only what the
    target has. Raises MissingPrerequisiteError, with the reason, if there is no way.
    """
    if device:
        return connect(device, target, python)
    if not _is_native(target):
        emulator = _emulator(target)
        if target.os == "windows":
            ucrt = conda_prefix(fetcher, ["ucrt"], target) / "ucrtbase.dll"
            return WineRunner(emulator, fetcher.store, ucrt, stock_python(fetcher, target, python) if python else None)
        return QemuRunner(emulator, target, system_root(fetcher, target, python))
    # A newer glibc both loads and refuses what an older one does not.
    newer = numbers(target.glibc or "") > numbers(host().glibc or "")
    if target.os == "linux" and not target.is_host and (clean or newer):
        try:
            if namespaces_work():
                return NamespaceRunner(system_root(fetcher, target, python))
            log.warning("User namespaces are not allowed here, so the proof runs outside a clean root.")
        except MissingPrerequisiteError as lack:
            log.warning("The proof runs outside a clean root. %s", lack.message)
    return HostRunner(host_python(fetcher, python) if python else None)


def _is_native(target: Target) -> bool:
    """A target that names a CPU is emulated even on its own architecture, if qemu is there.

    But the board itself is better than any emulator, and qemu could not reach its GPU.
    """
    if target.system != host().system:
        return False
    if target.cpu and target.os == "linux" and not is_this_board(target):
        with suppress(MissingPrerequisiteError):
            return not find_qemu(target)
    return True


def _emulator(target: Target) -> str:
    if host().os == "linux" and target.os == "linux":
        return find_qemu(target)
    if host().system == "linux-x86_64" and target.system == "windows-x86_64":
        return find_wine()
    raise MissingPrerequisiteError(
        f"{target.system} code cannot run on {host().system}.", f"Run `ortbuild verify` on {target.name}."
    )
