"""A session through ONNX Runtime's Python package."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path
from typing import Any, Callable

from .arrays import Arrays, flatten_output


def import_runtime(job: dict[str, Any]) -> Any:
    """Return the onnxruntime package, or only its extension module if the job names one."""
    if job["extension"]:
        return _import_extension(Path(job["extension"]).resolve())

    import onnxruntime

    return onnxruntime


def _import_extension(file: Path) -> Any:
    """Import the extension module alone. A frozen app keeps the rest of the package inside its executable."""
    if sys.platform == "win32":
        frozen_folder = file.parents[2]  # the file is in onnxruntime/capi
        for folder in (frozen_folder, *frozen_folder.glob("*.libs")):
            os.add_dll_directory(str(folder))

    spec: Any = importlib.util.spec_from_file_location("onnxruntime_pybind11_state", file)
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module


def session_options(runtime: Any, settings: dict[str, Any], custom_ops: list[str]) -> Any:
    """Return ORT's SessionOptions with a recipe's settings and custom operator libraries."""
    options = runtime.SessionOptions()
    for name, value in settings.items():
        if name == "config":
            for config_key, config_value in value.items():
                options.add_session_config_entry(config_key, config_value)
        elif isinstance(value, str):
            # A word names a member of the option's enum: `enable_all` is ORT_ENABLE_ALL.
            enum = type(getattr(options, name))
            setattr(options, name, getattr(enum, f"ORT_{value.upper()}"))
        else:
            setattr(options, name, value)

    for library in custom_ops:
        options.register_custom_ops_library(str(Path(library).resolve()))
    return options


def _plugin_devices(runtime: Any, package: str) -> list[Any]:
    """Register a plugin, and return the devices that it offers."""
    if not hasattr(runtime, "register_execution_provider_library"):
        raise RuntimeError("a plugin needs ONNX Runtime 1.23 or later")
    plugin = importlib.import_module(package)
    runtime.register_execution_provider_library(package, plugin.get_library_path())

    devices = [device for device in runtime.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
    if not devices:
        raise NotImplementedError(f"the plugin {package} is registered, and offers no device on this machine")
    return devices


class PythonSession:
    """The job's model, loaded on the job's providers."""

    def __init__(self, runtime: Any, job: dict[str, Any], profiled: bool = True) -> None:
        options = session_options(runtime, job["session_options"], job["custom_ops"])
        options.enable_profiling = profiled
        options.profile_file_prefix = "profile"
        provider_names = list(job["providers"])
        provider_options = list(job["providers"].values())
        if job["plugin"]:
            options.add_provider_for_devices(_plugin_devices(runtime, job["plugin"])[:1], provider_options[0])
            provider_names = []
            provider_options = []

        if job["extension"]:
            # This is the class that the package's InferenceSession wraps. It takes no keyword arguments.
            model_is_path = True
            read_config_from_model = False
            disabled_optimizers: set[str] = set()
            self._session = runtime.InferenceSession(options, job["model"], model_is_path, read_config_from_model)
            self._session.initialize_session(provider_names, provider_options, disabled_optimizers)
            outputs = self._session.outputs_meta
        else:
            self._session = runtime.InferenceSession(
                job["model"], options, provider_names or None, provider_options or None
            )
            self._session.disable_fallback()
            outputs = self._session.get_outputs()

        self._output_names = [output.name for output in outputs]
        self.providers: list[str] = self._session.get_providers()

    def bind(self, feed: Arrays) -> Callable[[], Any]:
        """Return a function that runs the model on `feed` and does nothing else, so that it can be timed."""
        inputs = {}
        for name, array in feed.items():
            is_text = array.dtype.kind in "SU"  # ORT takes strings as Python objects
            inputs[name] = array.astype(object) if is_text else array
        return lambda: self._session.run(self._output_names, inputs, None)

    def run(self, feed: Arrays) -> Arrays:
        run_once = self.bind(feed)
        outputs: Arrays = {}
        for name, value in zip(self._output_names, run_once()):
            outputs.update(flatten_output(name, value))
        return outputs

    def end_profiling(self) -> str:
        """Write the profile, and return the name of its file."""
        return str(self._session.end_profiling())
