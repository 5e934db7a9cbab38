"""A session through ONNX Runtime's Python package."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path
from typing import Any, Callable

from .arrays import Arrays, flattened


def import_runtime(job: dict[str, Any]) -> Any:
    if not job["extension"]:
        import onnxruntime

        return onnxruntime
    # A frozen app keeps the package's Python half inside its executable; the extension stands alone.
    if sys.platform == "win32":
        frozen = Path(job["extension"]).resolve().parents[2]
        for folder in (frozen, *frozen.glob("*.libs")):
            os.add_dll_directory(str(folder))
    spec: Any = importlib.util.spec_from_file_location("onnxruntime_pybind11_state", Path(job["extension"]).resolve())
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def session_options(ort: Any, settings: dict[str, Any], custom_ops: list[str]) -> Any:
    options = ort.SessionOptions()
    for key, value in settings.items():
        if key == "config":
            for entry in value.items():
                options.add_session_config_entry(*entry)
        elif isinstance(value, str):
            setattr(options, key, getattr(type(getattr(options, key)), f"ORT_{value.upper()}"))
        else:
            setattr(options, key, value)
    for library in custom_ops:
        options.register_custom_ops_library(str(Path(library).resolve()))
    return options


class Session:
    def __init__(self, ort: Any, job: dict[str, Any], profiled: bool = True) -> None:
        options = session_options(ort, job["session_options"], job["custom_ops"])
        options.enable_profiling, options.profile_file_prefix = profiled, "profile"
        providers, settings = list(job["providers"]), list(job["providers"].values())
        if job["extension"]:
            self._session = ort.InferenceSession(options, job["model"], True, False)
            self._session.initialize_session(providers, settings, set())
            self._outputs = self._session.outputs_meta
        else:
            self._session = ort.InferenceSession(job["model"], options, providers, settings)
            self._session.disable_fallback()
            self._outputs = self._session.get_outputs()
        self.providers: list[str] = self._session.get_providers()

    def prepared(self, feed: Arrays) -> Callable[[], Any]:
        """One run, and nothing else."""
        names = [output.name for output in self._outputs]
        feed = {name: array.astype(object) if array.dtype.kind in "SU" else array for name, array in feed.items()}
        return lambda: self._session.run(names, feed, None)

    def run(self, feed: Arrays) -> Arrays:
        pairs = zip(self._outputs, self.prepared(feed)())
        return {key: array for output, value in pairs for key, array in flattened(output.name, value).items()}

    def end_profiling(self) -> str:
        return str(self._session.end_profiling())
