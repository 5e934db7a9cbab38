"""The Python environment under examination."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ortbuild.binary.contents import Contents, read_binary
from ortbuild.errors import BadInput
from ortbuild.models.session import Installation, run_probe
from ortbuild.process import command_for_user, last_lines
from ortbuild.providers import Provider
from ortbuild.providers.plugins import plugins_in
from ortbuild.runners.host import HostRunner
from ortbuild.targets import Target, host, series_text

# Python is not isolated here, since the user's own settings are what is examined.
AS_INSTALLED = Installation(python_flags=("-B",))

# This stands for the driver's status code if asking the driver crashed the probe.
_STATUS_AFTER_CRASH = -1


@dataclass(frozen=True)
class RuntimeDistribution:
    """An installed ONNX Runtime package, such as onnxruntime or onnxruntime-gpu."""

    name: str
    version: str
    site: str
    """The folder that it is installed in."""
    missing_files: list[str]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class NvidiaDriver:
    cuda: str | None
    """The newest CUDA version that it supports."""
    status: int | None
    """The code that it gave when asked for its GPUs, or None if there is no driver."""
    gpus: list[int]
    """Each GPU's compute capability, such as 86."""


@dataclass(frozen=True)
class Environment:
    """What probe/survey.py found."""

    python: str
    executable: str
    paths: list[str]
    """The folders on the import path."""
    versions: dict[str, str]
    """The version of every installed distribution, by its name."""
    runtimes: list[RuntimeDistribution]
    nvidia: NvidiaDriver

    @cached_property
    def machine(self) -> Target:
        """This machine as the interpreter sees it. That may be a 32-bit or an emulated program."""
        settings = {"name": "this machine", "python": series_text(self.python)}

        executable = Path(self.executable)
        interpreter = read_binary(executable, host()) if executable.is_file() else None
        if interpreter and not interpreter.suits(host()):
            settings["arch"] = interpreter.archs[0]
        return host().model_copy(update=settings)

    @cached_property
    def plugins(self) -> list[Provider]:
        return plugins_in(Path(folder) for folder in self.paths)

    def package(self, name: str) -> Contents | None:
        """Return the first package of that name on the import path."""
        for folder in self.paths:
            if Path(folder, name, "__init__.py").exists():
                return Contents(Path(folder, name).resolve(), name, self.machine)
        return None

    @property
    def import_candidates(self) -> list[Path]:
        """The packages and modules that `import onnxruntime` could mean. The first is the one that is imported."""
        candidates = []
        for folder in self.paths:
            for name in ("onnxruntime", "onnxruntime.py"):
                path = Path(folder, name)
                if path.is_file() or (path / "__init__.py").exists():
                    candidates.append(path)
        return candidates

    def pip_command(self, *arguments: str) -> str:
        """Return a command for this environment's pip, quoted for the user's shell."""
        return command_for_user([self.executable, "-m", "pip", *arguments])

    def reinstall_command(self, requirement: str) -> str:
        """Return a command that removes every ONNX Runtime package, and then installs `requirement`."""
        names = [runtime.name for runtime in self.runtimes]
        uninstall = self.pip_command("uninstall", "-y", *names)
        install = self.pip_command("install", requirement)
        return f"{uninstall} && {install}"


def survey(runner: HostRunner, job: Path) -> Environment:
    """Have the runner's Python describe itself."""
    probe = run_probe(runner, job, "survey", AS_INSTALLED)
    facts = probe.recorded
    if not facts:
        message = f"{runner.python} is not a working Python 3.8 or later. {last_lines(probe.stderr, 3)}"
        raise BadInput(message.strip(), "Check --python.")

    if "nvidia" in facts:
        nvidia = NvidiaDriver(**facts["nvidia"])
    else:
        nvidia = NvidiaDriver(cuda=None, status=_STATUS_AFTER_CRASH, gpus=[])
    return Environment(
        python=facts["python"],
        executable=facts["executable"],
        paths=facts["paths"],
        versions=facts["versions"],
        runtimes=[RuntimeDistribution(**runtime) for runtime in facts["runtimes"]],
        nvidia=nvidia,
    )


def runner_for(python: str | Path | None) -> HostRunner:
    """Return a runner for an interpreter or a virtual environment's folder, or else for the default Python."""
    if python is None:
        # ortbuild's own interpreter comes last, since it may be in a separate environment.
        interpreter = shutil.which("python") or shutil.which("python3") or sys.executable
    else:
        interpreter = _named_interpreter(python)
    # The path is not resolved, since a virtual environment is known by its link to the interpreter.
    return HostRunner(Path(interpreter).absolute(), _absolute_search_paths())


def _named_interpreter(python: str | Path) -> str:
    for candidate in (Path(python, "bin", "python"), Path(python, "Scripts", "python.exe"), python):
        executable = shutil.which(str(candidate))
        if executable:
            return executable
    raise BadInput(f"There is no interpreter {python}.", "Give its path, or the folder of a virtual environment.")


def _absolute_search_paths() -> dict[str, str | None]:
    """Return the search path variables with absolute entries, since the probe runs in another working folder."""
    variables: dict[str, str | None] = {}
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        value = os.environ.get(name)
        if value:
            entries = value.split(os.pathsep)
            variables[name] = os.pathsep.join(map(os.path.abspath, entries))
    return variables
