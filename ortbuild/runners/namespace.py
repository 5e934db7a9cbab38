"""Runs on this CPU inside a target's root, through a user namespace. This needs no privileges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.results import Mode
from ortbuild.runners.base import NO_WRAPPER, WITHOUT_HOST_PATHS, Finished, Wrapper, display_variables
from ortbuild.runners.roots import SystemRoot

_SHELL_IN_NAMESPACE = ("unshare", "--map-root-user", "--mount", "sh", "-c")
# Its arguments are the root, the job's folder, a Python prefix to mount, a read-only folder, and then the command.
# The third and the fourth may be empty.
_ENTER_ROOT_SCRIPT = """set -e
root=$1 job=$2 python=$3 read_only=$4
shift 4
unshare=$(command -v unshare)
if [ -n "$read_only" ]; then
    mount --bind "$root" "$root"
    mount -o remount,bind,ro "$root"
fi
for name in dev proc sys; do
    mount --rbind "/$name" "$root/$name"
done
mount --bind "$job" "$root/job"
mount -t tmpfs tmpfs "$root/tmp"
if [ -n "$python" ]; then
    mount --bind "$python" "$root/python"
fi
if [ -n "$read_only" ]; then
    mount --bind "$root/job/$read_only" "$root/job/$read_only"
    mount -o remount,bind,ro "$root/job/$read_only"
fi
PATH=/python/bin:/usr/bin exec "$unshare" ${read_only:+--user} --root="$root" --wd=/job "$@"
"""
_HIDE_CPU_SYSFS_SCRIPT = 'mount -t tmpfs -o ro tmpfs /sys/devices/system/cpu && exec "$@"'


@cache
def namespaces_work() -> bool:
    """Return whether this runner can be used.

    Containers and some distributions forbid user namespaces, and an old unshare has no --root.
    """
    if not process.find_tool("unshare"):
        return False
    trial = process.run([*_SHELL_IN_NAMESPACE, "mount --rbind /dev /mnt && unshare --root=/ true"], check=False)
    return trial.returncode == 0


def without_cpu_sysfs() -> Wrapper:
    """Return a wrapper under which /sys/devices/system/cpu is empty."""
    if not namespaces_work():
        raise MissingPrerequisiteError(
            "The target has `cpu_sysfs: false`, and hiding that folder needs user namespaces.",
            "Use a Linux machine that allows them, or use --device or `verify.device`.",
        )
    command = (*_SHELL_IN_NAMESPACE, _HIDE_CPU_SYSFS_SCRIPT, "sh")
    return Wrapper(command, remark=", with an empty /sys/devices/system/cpu")


@dataclass(frozen=True)
class NamespaceRunner:
    root: SystemRoot
    wrapper: Wrapper = NO_WRAPPER
    display: str | None = None
    read_only_folder: str = ""
    """A subfolder of the job. With it, the root is read-only too, and the user is nobody."""
    mode: Mode = "native"

    @property
    def machine(self) -> str:
        return f"this machine's CPU, in {self.root.description}{self.wrapper.remark}"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        python, prefix_to_mount = self._python()
        executable = f"/job/{program}" if program else python
        folders = [str(self.root.folder), str(job), prefix_to_mount, self.read_only_folder]
        enter_root = [*_SHELL_IN_NAMESPACE, _ENTER_ROOT_SCRIPT, "sh", *folders]
        command = [*self.wrapper.command, *enter_root, executable, *arguments]
        env = {
            **WITHOUT_HOST_PATHS,
            **display_variables(self.display),
            "TMPDIR": "/tmp",
            "HOME": "/tmp",
            "LC_ALL": "C.UTF-8",
        }
        return process.run(command, env=env, timeout=timeout, check=False)

    def _python(self) -> tuple[str, str]:
        """Return the interpreter's path inside the root, and the prefix to mount for it. Either may be empty."""
        python = self.root.python
        if not python:
            return "", ""
        if python.is_relative_to(self.root.folder):
            return f"/{python.relative_to(self.root.folder)}", ""
        return f"/python/bin/{python.name}", str(python.parent.parent)
