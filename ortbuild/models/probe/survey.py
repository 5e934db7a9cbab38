"""Describes a Python environment without importing ONNX Runtime or NumPy, which may crash it."""

from __future__ import annotations

import platform
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from . import devices
from .run import record


def main() -> None:
    resolved = [str(Path(entry).resolve()) for entry in sys.path if Path(entry).is_dir()]
    folders = list(dict.fromkeys(resolved))
    versions: dict[str, str] = {}
    runtimes = []
    for distribution in metadata.distributions(path=folders):
        if not distribution.read_text("METADATA"):
            continue
        name = distribution.metadata["Name"]
        normalized_name = name.lower().replace("_", "-")
        versions.setdefault(normalized_name, distribution.version)  # the first on the path is the one imported
        if _runtime_files(distribution):
            runtimes.append(_describe_runtime(name, distribution))

    record(
        python=platform.python_version(),
        executable=sys.executable,
        paths=folders,
        versions=versions,
        runtimes=runtimes,
    )
    # The driver is asked last, as a broken one can crash the process.
    record(nvidia=devices.describe_nvidia_driver())


def _runtime_files(distribution: metadata.Distribution) -> list[str]:
    """Return the files that the distribution installed in onnxruntime/capi.

    This reads RECORD itself, since newer Pythons leave missing files out of `distribution.files`.
    """
    listing = distribution.read_text("RECORD") or ""
    files = []
    for line in listing.splitlines():
        file, _, _hash_and_size = line.partition(",")
        if file.startswith("onnxruntime/capi/") and not file.endswith((".pyc", "/")):
            files.append(file)
    return files


def _describe_runtime(name: str, distribution: metadata.Distribution) -> dict[str, Any]:
    site = Path(str(distribution.locate_file("")))
    expected_files = ["onnxruntime/__init__.py", *_runtime_files(distribution)]
    return {
        "name": name,
        "version": distribution.version,
        "site": str(site),
        "missing_files": [file for file in expected_files if not (site / file).exists()],
    }
