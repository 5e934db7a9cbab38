"""Times the model that job.json describes, with no profiler."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

from . import arrays, devices, python_api


def main() -> None:
    job = json.loads(Path("job.json").read_bytes())
    session = python_api.Session(python_api.import_runtime(job), job, profiled=False)
    run = session.prepared(arrays.load("inputs.npz"))

    def timed(count: int) -> list[float]:
        times = []
        for _ in range(count):
            started = time.perf_counter()
            run()
            times.append(time.perf_counter() - started)
        return times

    def memory() -> list[int | None]:
        gpu = max(int(options.get("device_id", 0)) for options in job["providers"].values())
        return [_resident_memory(), devices.nvidia_memory_in_use(gpu) if job["device"] == "NVIDIA GPU" else None]

    result = {"warmup": timed(job["warmup"]), "before": memory(), "times": timed(job["runs"]), "after": memory()}
    Path("out", "result.json").write_text(json.dumps(result), encoding="ascii")


def _resident_memory() -> int | None:
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") if status.exists() else None
