"""Imports the modules that job.json names. The result has the keys of `Outcome` in session.py."""

from __future__ import annotations

import importlib

from .run import extend_import_path, read_job, record


def main() -> None:
    job = read_job()
    extend_import_path(job)

    try:
        # ONNX Runtime comes last, since a package must find its libraries without that help.
        for module in [*job["modules"], "onnxruntime"]:
            record(stage=f"importing {module}")
            importlib.import_module(module)
        record(stage=None)
    except Exception as error:
        record(error=f"{type(error).__name__}: {error}")
