"""Written by ortbuild. Each of the app's processes imports this at its start, but only in two cases.

Without a console, it gives the app standard streams. If ORTBUILD_WATCH names a folder, it records there each session
that the app opens through ONNX Runtime's Python API.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import io
import json
import os
import sys
import threading
import time
from typing import Any, Iterator

_FOLDER = os.environ.get("ORTBUILD_WATCH", "")
_SESSION_MODULE = "onnxruntime.capi.onnxruntime_inference_collection"
_ONE_AT_A_TIME = threading.RLock()  # the whole process shares the stream that ONNX Runtime logs to
_HASHED_AT_ONCE = 2**20


def _provide_streams() -> None:
    """Windows starts a program without a console with None for these, and many libraries write to them."""
    sink = os.path.join(_FOLDER, "console.txt") if _FOLDER else os.devnull
    for name, file, mode in (("stdin", os.devnull, "r"), ("stdout", sink, "a"), ("stderr", sink, "a")):
        if getattr(sys, name) is None:
            stream = open(file, mode, buffering=1, encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)


def _watch_without_console() -> int:
    """Give native code a standard error too, and return its descriptor."""
    import ctypes

    def exit_with_traceback(*error: Any) -> None:
        sys.__excepthook__(*error)
        os._exit(1)

    if hasattr(sys, "frozen"):  # PyInstaller would show it in a dialog, and wait
        sys.excepthook = exit_with_traceback
    c_library = ctypes.CDLL("ucrtbase")
    c_library.__acrt_iob_func.restype = ctypes.c_void_p
    stream = ctypes.c_void_p(c_library.__acrt_iob_func(2))
    c_library.freopen(b"NUL", b"w", stream)
    c_library.setvbuf(stream, None, 4, 0)  # _IONBF
    return int(c_library._fileno(stream))


class _ImportHook:
    """Lets the usual loader import the module of InferenceSession, and then wraps that class."""

    def __init__(self, log_descriptor: int) -> None:
        self._log_descriptor = log_descriptor

    def find_spec(self, name: str, _path: Any, _target: Any = None) -> Any:
        if name != _SESSION_MODULE:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        self._loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: Any) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _watch(module.InferenceSession, self._log_descriptor)


def _watch(session_class: Any, log_descriptor: int) -> None:
    real_init, real_set_providers, real_run = session_class.__init__, session_class.set_providers, session_class.run

    @functools.wraps(real_init)
    def init(
        self: Any,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Any = None,
        provider_options: Any = None,
        **more: Any,
    ) -> None:
        self._ortbuild = _Record(path_or_bytes, log_descriptor)
        with self._ortbuild.opening(self, providers, provider_options):
            real_init(self, path_or_bytes, sess_options, providers, provider_options, **more)

    @functools.wraps(real_set_providers)
    def set_providers(self: Any, providers: Any = None, provider_options: Any = None) -> None:
        with self._ortbuild.opening(self, providers, provider_options):
            real_set_providers(self, providers, provider_options)

    @functools.wraps(real_run)
    def run(self: Any, output_names: Any, input_feed: Any, *more: Any, **named: Any) -> Any:
        with self._ortbuild.running(input_feed):
            return real_run(self, output_names, input_feed, *more, **named)

    session_class.__init__, session_class.set_providers, session_class.run = init, set_providers, run


class _Record:
    """What one session leaves in the folder: NAME.json, what was logged in NAME.log, its first inputs in NAME.npz."""

    def __init__(self, model: Any, log_descriptor: int) -> None:
        self._name = os.path.join(_FOLDER, f"session-{time.time_ns()}-{os.getpid()}-{id(self)}")
        self._log_descriptor = log_descriptor
        path = os.path.abspath(model) if isinstance(model, (str, os.PathLike)) else None
        self._facts: dict[str, Any] = {"model": path, "sha256": _hash(path or model), "got": [], "error": None}
        self._runs_in_progress = 0
        self._has_inputs = False

    @contextlib.contextmanager
    def opening(self, session: Any, providers: Any, options: Any) -> Iterator[None]:
        if not self._runs_in_progress:  # or else it is ONNX Runtime that asks, as it falls back after an error
            self._save(asked=_by_provider(providers, options))
        try:
            with _ONE_AT_A_TIME, self._logging():
                yield
        except Exception as error:
            self._save(error=f"{type(error).__name__}: {error}")
            raise
        self._save(got=session.get_providers(), error=None)

    @contextlib.contextmanager
    def running(self, inputs: Any) -> Iterator[None]:
        self._runs_in_progress += 1
        try:
            yield
        finally:
            self._runs_in_progress -= 1
        if not self._has_inputs:
            self._has_inputs = True
            numpy = sys.modules.get("numpy")
            if numpy and all(isinstance(value, numpy.ndarray) for value in inputs.values()):
                _save_arrays(f"{self._name}.npz", inputs, numpy)

    @contextlib.contextmanager
    def _logging(self) -> Iterator[None]:
        """ONNX Runtime's native code logs to the standard error, and its Python code prints."""
        printed = io.StringIO()
        original = os.dup(self._log_descriptor)
        with open(f"{self._name}.log", "ab", buffering=0) as log:
            os.dup2(log.fileno(), self._log_descriptor)
            try:
                with contextlib.redirect_stdout(printed):
                    yield
            finally:
                os.dup2(original, self._log_descriptor)
                os.close(original)
                log.write(printed.getvalue().encode(errors="replace"))
                sys.stdout.write(printed.getvalue())

    def _save(self, **facts: Any) -> None:
        self._facts.update(facts)
        _write_json(f"{self._name}.json", self._facts)


def _by_provider(providers: Any, options: Any) -> dict[str, dict[str, str]]:
    """A provider is a name or a pair of a name and options, and the options may also come in a list of their own."""
    asked = {}
    with contextlib.suppress(TypeError, ValueError, LookupError, AttributeError):  # ONNX Runtime will say what is wrong
        for index, provider in enumerate(providers or ()):
            name, own = (provider, options[index] if options else {}) if isinstance(provider, str) else provider
            asked[str(name)] = {str(key): str(value) for key, value in own.items()}
    return asked


def _hash(model: Any) -> str | None:
    import hashlib

    if isinstance(model, bytes):
        return hashlib.sha256(model).hexdigest()
    digest = hashlib.sha256()
    try:
        with open(str(model), "rb") as stream:
            for chunk in iter(lambda: stream.read(_HASHED_AT_ONCE), b""):
                digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()


def _save_arrays(file: str, arrays: Any, numpy: Any) -> None:
    import zipfile

    with zipfile.ZipFile(file, "w") as archive:  # numpy.savez would take an input named `file` for its own argument
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                numpy.save(member, array.astype(str) if array.dtype.hasobject else array)


def _write_json(file: str, value: Any) -> None:
    with open(file, "w", encoding="ascii") as stream:
        json.dump(value, stream)


def _start() -> None:
    lacks_console = sys.stderr is None
    _provide_streams()
    if not _FOLDER:
        return
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    _write_json(os.path.join(_FOLDER, f"process-{os.getpid()}.json"), {"is_root": is_root})
    sys.meta_path.insert(0, _ImportHook(_watch_without_console() if lacks_console and os.name == "nt" else 2))


_start()
