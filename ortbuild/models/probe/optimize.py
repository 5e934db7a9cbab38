"""Saves a model as the optimizer leaves it, once for each variant in job.json."""

from __future__ import annotations

from .python_api import session_options
from .run import read_job, record

_LOG_LEVEL_ERROR = 3


def main() -> None:
    import onnxruntime

    job = read_job()
    for variant in job["variants"]:
        options = session_options(onnxruntime, variant["session_options"], job["custom_ops"])
        options.optimized_model_filepath = f"out/{variant['file']}"
        options.log_severity_level = _LOG_LEVEL_ERROR
        try:
            # Creating the session is what writes the file.
            onnxruntime.InferenceSession(
                job["model"],
                options,
                providers=["CPUExecutionProvider"],
                disabled_optimizers=set(variant["disabled"]),
            )
        except Exception as error:
            record(error=str(error))
            raise
