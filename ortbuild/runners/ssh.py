"""Runs on a real Linux or macOS device over ssh. The device needs only sh, tar and Python."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.binary.archive import unpack
from ortbuild.binary.pack import write_tar
from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.files import remove
from ortbuild.recipe.proof import DEVICE_PATTERN
from ortbuild.results import Mode
from ortbuild.runners.base import RESULTS, Finished
from ortbuild.targets import Target

_SSH_FAILED = 255
# The job arrives on stdin and its results leave on stdout, so the program's own output goes to stderr.
# /var/tmp, since /tmp on a small board is often in memory or forbids programs.
_SESSION = f"""job=$(mktemp -d "${{TMPDIR:-/var/tmp}}/ortbuild.XXXXXX") || exit {_SSH_FAILED}
trap 'rm -rf "$job"' EXIT; trap 'exit 1' HUP PIPE TERM
cd "$job" && tar xf - && mkdir -p {RESULTS} || exit {_SSH_FAILED}
ORT_DISABLE_TELEMETRY=1 "$@" </dev/null >&2; code=$?
tar cf - {RESULTS}; exit $code
"""
# The arguments are patterns, which the device's shell expands.
_ARCHIVE_MATCHES = """cd / || exit
patterns=$*; set --
for file in $patterns; do [ ! -e "$file" ] || set -- "$@" "$file"; done
[ $# = 0 ] || tar cf - "$@"
"""
_COPY_TIMEOUT = 3600
_DESCRIBE = 'uname -sm; getconf LONG_BIT; for python; do "$python" -V 2>/dev/null && echo "$python"; done; true'


def _command(device: str, script: str, arguments: Sequence[str]) -> list[str]:
    ssh = shlex.split(os.environ.get("ORTBUILD_SSH", "")) or [process.require_tool("ssh", "Install OpenSSH.")]
    remote = shlex.join(["sh", "-c", script, "sh", *arguments])
    return [*ssh, "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "--", device, remote]


def _unreachable(device: str, result: Finished) -> MissingPrerequisiteError:
    return MissingPrerequisiteError(
        f"Cannot run on {device}: {process.last_lines(result.stderr, 2)}",
        f"Make `ssh {device} true` work without a prompt, and check the device's free space.",
    )


@dataclass(frozen=True)
class SshRunner:
    device: str
    python: str | None
    machine: str
    mode: Mode = "device"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        command = _command(self.device, _SESSION, [f"./{program}" if program else str(self.python), *arguments])
        with tempfile.TemporaryDirectory(dir=job.parent) as temporary:
            sent, received = Path(temporary, "job.tar"), Path(temporary, "results.tar")
            write_tar(job, sent)
            result = process.pipe(command, sent, received, timeout)
            if result.returncode == _SSH_FAILED or not received.stat().st_size:
                raise _unreachable(self.device, result)
            unpack(received, Path(temporary, "received"))  # apart, as the job shares files with the user's
            remove(job / RESULTS)
            Path(temporary, "received", RESULTS).rename(job / RESULTS)
        if 128 < result.returncode < 160:  # the shell's way to report a signal
            result.returncode = 128 - result.returncode
        return result


def connect(device: str, target: Target, python: str | None) -> SshRunner:
    if not re.fullmatch(DEVICE_PATTERN, device):
        raise BadInput(f"`{device}` is not a device's address.", "Write user@host or ssh://user@host:port.")
    if target.os == "windows":
        raise MissingPrerequisiteError(
            "A device must run Linux or macOS.", "Run `ortbuild verify` on the Windows machine."
        )
    result = process.run(_command(device, _DESCRIBE, [f"python{python}", "python3"]), check=False)
    found = re.search(r"^(\w+) (\S+)\n(32|64)$", result.stdout, re.MULTILINE)
    if result.returncode or not found:
        raise _unreachable(device, result)
    # A 32-bit Pi OS often runs a 64-bit kernel.
    arch = found[2] if found[2] == "x86_64" else "armv7l" if found[3] == "32" else "aarch64"
    system = f"{'macos' if found[1] == 'Darwin' else found[1].lower()}-{arch}"
    if not target.system.startswith(system):
        raise MissingPrerequisiteError(f"{device} is {system}, not {target.system}.", "Use another device or target.")
    interpreter = re.search(rf"^Python {re.escape(str(python))}\..*\n(\S+)", result.stdout, re.MULTILINE)
    if python and not interpreter:
        raise MissingPrerequisiteError(
            f"{device} has no Python {python}.", "Install it there, or build for the one it has."
        )
    return SshRunner(device, interpreter[1] if interpreter else None, f"{device} ({system})")


def copy_from_device(device: str, patterns: Sequence[str], destination: Path) -> None:
    """Copy the files that match, by their paths from the device's root. Links stay links."""
    command = _command(device, _ARCHIVE_MATCHES, patterns)
    with tempfile.TemporaryDirectory(dir=destination.parent) as temporary:
        received = Path(temporary, "files.tar")
        result = process.pipe(command, Path(os.devnull), received, _COPY_TIMEOUT)
        if result.returncode:
            raise _unreachable(device, result)
        destination.mkdir()
        if received.stat().st_size:
            unpack(received, destination, as_root=True)
