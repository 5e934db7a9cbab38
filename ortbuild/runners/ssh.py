"""Runs on a real Linux or macOS device over ssh. The device needs only sh, tar and Python."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.binary.archives.pack import write_tar
from ortbuild.binary.archives.unpack import unpack
from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.files import remove
from ortbuild.platforms import PLATFORMS
from ortbuild.recipe.proof import DEVICE_PATTERN
from ortbuild.results import Mode
from ortbuild.runners.base import RESULTS_FOLDER, Finished, from_shell_exit_code
from ortbuild.targets import Target

_SSH_FAILED = 255
_COPY_TIMEOUT_SECONDS = 3600
# What `uname -m` prints, other than an architecture's own name.
_ARCHITECTURE_ALIASES = {"arm64": "aarch64", "armv8l": "aarch64", "amd64": "x86_64"}
# A 32-bit system may run on a 64-bit kernel, as Pi OS often does.
_32_BIT_ARCHITECTURES = {"aarch64": "armv7l", "x86_64": "i686"}

# The job arrives on stdin and its results leave on stdout, so the program's own output goes to stderr.
# It runs in /var/tmp, since /tmp on a small board is often in memory or forbids running programs.
_RUN_JOB_SCRIPT = f"""job=$(mktemp -d "${{TMPDIR:-/var/tmp}}/ortbuild.XXXXXX") || exit {_SSH_FAILED}
trap 'rm -rf "$job"' EXIT; trap 'exit 1' HUP PIPE TERM
cd "$job" && tar xf - && mkdir -p {RESULTS_FOLDER} || exit {_SSH_FAILED}
ORT_DISABLE_TELEMETRY=1 "$@" </dev/null >&2; code=$?
tar cf - {RESULTS_FOLDER}; exit $code
"""
# The arguments are patterns, which the device's shell expands. The files that match go to stdout as a tar archive.
_ARCHIVE_FILES_SCRIPT = """cd / || exit
patterns=$*; set --
for file in $patterns; do [ ! -e "$file" ] || set -- "$@" "$file"; done
[ $# = 0 ] || tar cf - "$@"
"""
# This prints the system and its word size. Then, for each argument that is a Python, it prints the version and name.
_DESCRIBE_SCRIPT = 'uname -sm; getconf LONG_BIT; for python; do "$python" -V 2>/dev/null && echo "$python"; done; true'
_SYSTEM_DESCRIPTION = re.compile(r"^(?P<kernel>\w+) (?P<machine>\S+)\n(?P<bits>32|64)$", re.MULTILINE)


@dataclass(frozen=True)
class SshRunner:
    device: str
    python: str | None
    """The command that starts the interpreter on the device."""
    machine: str
    mode: Mode = "device"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        executable = f"./{program}" if program else str(self.python)
        command = _ssh_command(self.device, _RUN_JOB_SCRIPT, [executable, *arguments])

        with tempfile.TemporaryDirectory(dir=job.parent) as temporary:
            job_archive = Path(temporary, "job.tar")
            results_archive = Path(temporary, "results.tar")
            write_tar(job, job_archive)
            result = process.pipe(command, source=job_archive, sink=results_archive, timeout=timeout)
            if result.returncode == _SSH_FAILED or results_archive.stat().st_size == 0:
                raise _unreachable_error(self.device, result)

            # The results are not unpacked into the job's folder, since that shares files with the user's own.
            received = Path(temporary, "received")
            unpack(results_archive, received)
            remove(job / RESULTS_FOLDER)
            (received / RESULTS_FOLDER).rename(job / RESULTS_FOLDER)

        result.returncode = from_shell_exit_code(result.returncode)
        return result


def connect(device: str, target: Target, python: str | None) -> SshRunner:
    """Return a runner for the device, after checking that it has the target's system and this Python version."""
    if not re.fullmatch(DEVICE_PATTERN, device):
        raise BadInput(f"`{device}` is not a device's address.", "Write user@host or ssh://user@host:port.")
    if not target.platform.is_posix:
        raise MissingPrerequisiteError(
            "A device must run Linux or macOS.",
            "Run `ortbuild verify` on the Windows machine.",
        )

    command = _ssh_command(device, _DESCRIBE_SCRIPT, [f"python{python}", "python3"])
    result = process.run(command, check=False)
    description = _SYSTEM_DESCRIPTION.search(result.stdout)
    if result.returncode != 0 or not description:
        raise _unreachable_error(device, result)

    system = _system_name(description["kernel"], description["machine"], description["bits"])
    if system != f"{target.os}-{target.arch}":
        raise MissingPrerequisiteError(f"{device} is {system}, not {target.system}.", "Use another device or target.")

    interpreter = _find_interpreter(device, python, result.stdout) if python else None
    return SshRunner(device, python=interpreter, machine=f"{device} ({system})")


def _system_name(kernel: str, machine: str, bits: str) -> str:
    """Return a name such as `linux-aarch64` for what `uname` and `getconf` printed."""
    os_name = next((name for name, platform in PLATFORMS.items() if platform.kernel == kernel), kernel.lower())
    arch = _ARCHITECTURE_ALIASES.get(machine, machine)
    if bits == "32":
        arch = _32_BIT_ARCHITECTURES.get(arch, arch)
    return f"{os_name}-{arch}"


def _find_interpreter(device: str, python: str, description: str) -> str:
    match = re.search(rf"^Python {re.escape(python)}\..*\n(?P<command>\S+)", description, re.MULTILINE)
    if not match:
        raise MissingPrerequisiteError(
            f"{device} has no Python {python}.",
            "Install it there, or build for the one it has.",
        )
    return match["command"]


def copy_from_device(device: str, patterns: Sequence[str], destination: Path) -> None:
    """Copy the files that match the patterns, keeping their paths from the device's root. Links stay links."""
    command = _ssh_command(device, _ARCHIVE_FILES_SCRIPT, patterns)
    with tempfile.TemporaryDirectory(dir=destination.parent) as temporary:
        archive = Path(temporary, "files.tar")
        result = process.pipe(command, source=Path(os.devnull), sink=archive, timeout=_COPY_TIMEOUT_SECONDS)
        if result.returncode != 0:
            raise _unreachable_error(device, result)

        destination.mkdir()
        if archive.stat().st_size > 0:
            unpack(archive, destination, as_root=True)


def _ssh_command(device: str, script: str, arguments: Sequence[str]) -> list[str]:
    """Return the command that runs a shell script with these arguments on the device."""
    ssh = shlex.split(os.environ.get("ORTBUILD_SSH", "")) or [process.require_tool("ssh", "Install OpenSSH.")]
    remote_command = shlex.join(["sh", "-c", script, "sh", *arguments])
    return [*ssh, "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "--", device, remote_command]


def _unreachable_error(device: str, result: Finished) -> MissingPrerequisiteError:
    return MissingPrerequisiteError(
        f"Cannot run on {device}: {process.last_lines(result.stderr, count=2)}",
        f"Make `ssh {device} true` work without a prompt, and check the device's free space.",
    )
