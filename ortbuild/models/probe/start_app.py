"""Starts the Windows app that job.json names, in another folder. If it has no console, it gets no standard streams."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from .run import read_job, record

_DETACHED_PROCESS = 0x8


def main() -> None:
    job = read_job()
    # With PyInstaller's variables, a frozen app would take itself for a part of this process.
    env = {name: value for name, value in os.environ.items() if not name.startswith("_PYI_")}
    env["ORTBUILD_WATCH"] = str(Path("out").resolve())

    command = [str(Path(job["program"]).resolve()), *job["arguments"]]
    flags = 0 if job["has_console"] else _DETACHED_PROCESS
    exit_code = subprocess.call(command, cwd=job["working_folder"], env=env, creationflags=flags)
    record(exit_code=exit_code)
    sys.exit(1 if exit_code else 0)
