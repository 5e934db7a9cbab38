"""The environment under examination."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ortbuild.errors import BadInput
from ortbuild.models.session import Installation, run_probe
from ortbuild.process import last_lines
from ortbuild.runners.host import HostRunner

# No isolating flags: the user's own settings are what is examined.
AS_INSTALLED = Installation(python_flags=("-B",))


@dataclass(frozen=True)
class Environment:
    python: str
    executable: str
    paths: list[str]
    versions: dict[str, str]
    flavours: list[dict[str, Any]]
    nvidia: dict[str, Any] = field(default_factory=lambda: {"cuda": None, "status": -1, "gpus": []})

    @property
    def packages(self) -> list[Path]:
        """Everything that `import onnxruntime` could mean, the winner first."""
        candidates = (Path(folder, name) for folder in self.paths for name in ("onnxruntime", "onnxruntime.py"))
        return [path for path in candidates if path.is_file() or (path / "__init__.py").exists()]

    def pip(self, *words: str) -> str:
        command = [self.executable, "-m", "pip", *words]
        return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


def survey(runner: HostRunner, job: Path) -> Environment:
    finished, facts = run_probe(runner, job, "survey", AS_INSTALLED)
    if not facts:
        detail = last_lines(finished.stderr, 3) if finished else ""
        raise BadInput(f"{runner.python} is not a working Python 3.8 or later. {detail}".strip(), "Check --python.")
    return Environment(**facts)


def runner_for(python: str | Path | None) -> HostRunner:
    return HostRunner(_interpreter(python), _absolute_search_paths())


def _interpreter(python: str | Path | None) -> Path:
    """By default the one that `python` starts: ortbuild's own may be in an environment apart."""
    if python is None:
        return Path(shutil.which("python") or shutil.which("python3") or sys.executable).absolute()
    for candidate in (Path(python, "bin", "python"), Path(python, "Scripts", "python.exe"), python):
        if found := shutil.which(candidate):
            return Path(found).absolute()  # not resolved: a virtual environment is known by its link
    raise BadInput(f"There is no interpreter {python}.", "Give its path, or the folder of a virtual environment.")


def _absolute_search_paths() -> dict[str, str | None]:
    """The probe runs in a folder of its own, where relative entries would mean something else."""
    values = {name: os.environ[name] for name in ("PYTHONPATH", "LD_LIBRARY_PATH") if os.environ.get(name)}
    return {name: os.pathsep.join(map(os.path.abspath, value.split(os.pathsep))) for name, value in values.items()}
