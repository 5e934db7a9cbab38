"""Imports the modules that job.json names. The result has the keys of `Outcome` in session.py."""

from __future__ import annotations

import importlib
import json
from pathlib import Path
from typing import Any

from .run import extend_import_path, record


def main() -> None:
    job = json.loads(Path("job.json").read_bytes())
    extend_import_path(job)

    result: dict[str, Any] = {}
    try:
        # ONNX Runtime comes last, since a package must find its libraries without that help.
        for module in [*job["modules"], "onnxruntime"]:
            record(result, stage=f"importing {module}")
            importlib.import_module(module)
        record(result, stage=None)
    except Exception as error:
        record(result, error=f"{type(error).__name__}: {error}")
