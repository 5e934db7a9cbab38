"""Runs the model that job.json describes on several sets of inputs. A set that it refuses gives no outputs."""

from __future__ import annotations

import os
from typing import Any

from .run import extend_import_path, load_cxx_runtime, read_job, record


def main() -> None:
    job = read_job()
    extend_import_path(job)
    os.environ.update(job["variables"])
    load_cxx_runtime(job)
    from . import arrays, c_api, python_api  # these need NumPy, which is on the import path only now

    session: Any
    if job["library"]:
        session = c_api.CApiSession(c_api.Api(job["library"]), job)
    else:
        session = python_api.PythonSession(python_api.import_runtime(job), job, profiled=False)

    for name in job["input_files"]:
        try:
            arrays.save(f"out/{name}", session.run(arrays.load(name)))
        except Exception as error:
            record(**{name: str(error)})
