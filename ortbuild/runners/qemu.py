"""Runs another architecture's programs under qemu-user, on the target's exact CPU model."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.results import Mode
from ortbuild.runners.base import HOST_PATHS, Finished
from ortbuild.runners.roots import SystemRoot
from ortbuild.targets import Target
from ortbuild.targets.compatibility import cpu_facts
from ortbuild.targets.tables import cpu_table

_GPU_LIBRARIES = "/ortbuild-gpu-libraries"


def find_qemu(target: Target) -> str:
    name = target.architecture.qemu
    if not (qemu := process.find_tool(name, f"{name}-static")):
        raise MissingPrerequisiteError(f"{name} is not installed.", "Install the qemu-user package, or use --device.")
    model = (target.cpu or "max").partition(",")[0]
    if model not in process.run([qemu, "-cpu", "help"], check=False).stdout.split():
        error = MissingPrerequisiteError if model in cpu_table() else BadInput
        raise error(f"{name} has no CPU model `{model}`.", f"`{name} -cpu help` lists those that it has.")
    return qemu


def cpuinfo(target: Target) -> str:
    """ORT reads /proc/cpuinfo at import, and crashes on an x86 one or on one with too few CPUs."""
    cpu, is_32_bit = cpu_facts(target), target.architecture.is_32_bit
    block = (
        f"BogoMIPS\t: 100.00\nFeatures\t: {cpu.features}\n"
        f"CPU implementer\t: 0x41\nCPU architecture: {7 if is_32_bit else 8}\nCPU variant\t: 0x0\n"
        f"CPU part\t: {cpu.part:#x}\nCPU revision\t: 0\n\n"
    )
    return "".join(f"processor\t: {number}\n{block}" for number in range(os.cpu_count() or 1))


@dataclass(frozen=True)
class QemuRunner:
    qemu: str
    target: Target
    root: SystemRoot
    gpu_libraries: Path | None = None
    """A folder that stands in for the target's CUDA and cuDNN, with a stub of the driver in `stubs`."""
    mode: Mode = "emulated"

    @property
    def machine(self) -> str:
        return f"qemu with CPU {self.target.cpu or 'max'}, in {self.root.description}"

    def run(self, job: Path, arguments: Sequence[str], *, program: str | None = None, timeout: float) -> Finished:
        with tempfile.TemporaryDirectory(dir=job.parent) as temporary:
            emulator = [self.qemu, "-cpu", self.target.cpu or "max", "-L", str(self._view(Path(temporary)))]
            if self.gpu_libraries:
                emulator += ["-E", f"LD_LIBRARY_PATH={_GPU_LIBRARIES}:{_GPU_LIBRARIES}/stubs"]
            env: dict[str, str | None] = {**HOST_PATHS, "QEMU_LD_PREFIX": None, "QEMU_CPU": None}
            command = [*emulator, str(job / program if program else self.root.python)]
            if program and _is_script(job / program):
                # Without a binfmt handler the launcher cannot start target code, so it is told how.
                shim = Path(temporary, "emulate")
                shim.write_text(f'#!/bin/sh\nexec {shlex.join(emulator)} "$@"\n', encoding="utf-8")
                shim.chmod(0o755)
                pythons = [str(self.root.python.parent)] if self.root.python else []
                env |= {"ORTBUILD_EMULATOR": str(shim), "PATH": os.pathsep.join([*pythons, os.defpath])}
                command = [str(job / program)]
            # A crash would otherwise leave a core file of qemu's.
            quiet = ["/bin/sh", "-c", 'ulimit -c 0; exec "$@"', "sh"]
            return process.run([*quiet, *command, *arguments], cwd=job, env=env, timeout=timeout, check=False)

    def _view(self, temporary: Path) -> Path:
        """The root, plus files that describe this CPU. qemu takes from the host what is not in it."""
        view = temporary / "root"
        (view / "proc").mkdir(parents=True)
        for name in ("usr", "lib", "lib64", "bin"):
            (view / name).symlink_to(self.root.folder / name)
        if self.gpu_libraries:
            (view / _GPU_LIBRARIES.lstrip("/")).symlink_to(self.gpu_libraries)
        (view / "etc").mkdir()
        for name in ("ld.so.cache", "ld.so.preload"):
            (view / "etc" / name).touch()
        if self.target.arch != "x86_64":
            (view / "proc" / "cpuinfo").write_text(cpuinfo(self.target), encoding="utf-8")
        return view


def _is_script(program: Path) -> bool:
    with program.open("rb") as stream:
        return stream.read(2) == b"#!"
