"""One run of one model, in a subprocess on any runner: several of ORT's faults kill the interpreter."""

import json
import re
import shutil
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ortbuild.files import link_or_copy, remove
from ortbuild.models.info import ModelInfo
from ortbuild.recipe import SessionSettings
from ortbuild.runners import Runner
from ortbuild.runners.base import RESULTS, Finished

TIMEOUT = 1800
_PROBE = Path(__file__).parent / "probe"


@dataclass(frozen=True)
class Installation:
    """Where ONNX Runtime is. Paths are relative to the job's folder."""

    site: tuple[str, ...] = ()
    library: str | None = None
    """Use this C library, not the Python package."""
    extension: str | None = None
    """Use this extension module, without its package."""
    custom_ops: tuple[str, ...] = ()
    interpreter: str | None = None
    """The artifact's own Python."""
    system_site: bool = False
    """Also see the packages of the machine's Python."""
    python_flags: tuple[str, ...] = ("-I", "-S")


@dataclass(frozen=True)
class Outcome:
    code: int | None
    """None if it timed out."""
    log: str
    outputs: Path
    stage: str | None = "starting Python"
    """Where it stopped; None if it got through."""
    error: str | None = None
    not_run: str | None = None
    version: str | None = None
    available: list[str] | None = None
    providers: list[str] = field(default_factory=list)
    nodes: dict[str, str] = field(default_factory=dict)

    @property
    def succeeded(self) -> bool:
        return self.stage is None and self.code == 0


def run_probe(runner: Runner, job: Path, module: str, where: Installation) -> tuple[Finished | None, Any]:
    """Run a module of the probe. Returns the process, or None after a timeout, and what it recorded."""
    if not (job / "ortbuild_probe").exists():
        shutil.copytree(_PROBE, job / "ortbuild_probe", ignore=shutil.ignore_patterns("__pycache__"))
    remove(job / RESULTS)
    (job / RESULTS).mkdir()
    code = f"import os, sys; sys.path.append(os.getcwd()); from ortbuild_probe.{module} import main; main()"
    try:
        finished = runner.run(job, [*where.python_flags, "-c", code], program=where.interpreter, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        finished = None
    recorded = job / RESULTS / "result.json"
    return finished, json.loads(recorded.read_bytes() or "{}") if recorded.exists() else {}


def run_model(
    runner: Runner,
    job: Path,
    where: Installation,
    model: ModelInfo,
    inputs: Path,
    settings: SessionSettings,
    providers: dict[str, dict[str, str]] | None = None,
    device: str | None = None,
) -> Outcome:
    """`providers` maps ORT's names to their options; the default is the CPU."""
    remove(job / "model")
    for name, file in model.files.items():
        (job / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(file.resolve(), job / "model" / name)
    link_or_copy(inputs, job / "inputs.npz")
    description = asdict(where) | {
        "model": f"model/{model.path.name}",
        "session_options": settings.model_dump(exclude_none=True),
        "providers": providers or {"CPUExecutionProvider": {}},
        "device": device,
    }
    (job / "job.json").write_text(json.dumps(description), encoding="ascii")
    finished, recorded = run_probe(runner, job, "run", where)
    # ORT colours its log, and on Windows writes it in UTF-16.
    log = re.sub(r"\x1b\[[\d;]*m", "", (finished.stdout + finished.stderr).replace("\0", "")) if finished else ""
    return Outcome(finished.returncode if finished else None, log, job / RESULTS / "outputs.npz", **recorded)
