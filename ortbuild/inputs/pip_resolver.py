"""Resolves wheels with `pip download`, for platforms that uv does not know, such as 32-bit Arm."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import parse_wheel_filename

from ortbuild import process
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.markers import marker_environment
from ortbuild.inputs.wheel_request import WheelRequest, resolver_error

_PLACEHOLDER_VERSION = "1.999"
_PLAIN_OUTPUT = {"PIP_QUIET": "0", "PIP_PROGRESS_BAR": "off", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
_PIP_FOR_TARGET = "ortbuild.inputs.pip_for_target"


def resolve_with_pip(fetcher: Fetcher, request: WheelRequest, extra_options: Sequence[str]) -> list[Pin]:
    """Return the pins of the wheels. pip downloads them as it resolves, so they go into the store at once."""
    with fetcher.store.scratch() as downloads, fetcher.store.scratch() as scratch:
        # pip cannot be told to leave a dependency out, and would find no armv7 wheel of ONNX Runtime.
        for name in request.excluded:
            if name.startswith("onnxruntime"):
                _write_placeholder_wheel(scratch, name)

        command = _download_command(request, downloads, scratch)
        result = process.run([*command, *extra_options], env=_PLAIN_OUTPUT, check=False)
        if result.returncode != 0:
            raise resolver_error(request, result.stderr, no_match_text="No matching distribution")

        pins = [_store_wheel(fetcher, file) for file in sorted(downloads.glob("*.whl"))]

    for pin in pins:
        if pin.sha256 and pin.name not in request.hashes and _was_local(pin, result.stdout):
            fetcher.local_wheels.add(pin.sha256)
    return [pin for pin in pins if pin.name not in request.excluded]


def _download_command(request: WheelRequest, destination: Path, scratch: Path) -> list[str]:
    requirements_file = scratch / "requirements.txt"
    requirements_file.write_text("\n".join(request.requirement_lines()), encoding="utf-8")
    constraints_file = scratch / "constraints.txt"
    constraints_file.write_text("\n".join(request.constraints), encoding="utf-8")

    markers = json.dumps(marker_environment(request.target, request.python))
    command = [*process.python_module(_PIP_FOR_TARGET), markers, "download", "--dest", str(destination)]
    command += [f"--platform={tag}" for tag in request.target.platform_tags()]
    command += [f"--find-links={scratch}", f"--constraint={constraints_file}"]
    command += request.common_options()
    command += [f"--requirement={file}" for file in [requirements_file, *request.requirement_files()]]
    return command


def _was_local(pin: Pin, pip_output: str) -> bool:
    """pip says `Processing` of a file on this machine, and `Downloading` or `Using cached` of any other."""
    return any(line.startswith("Processing ") and str(pin.file) in line for line in pip_output.splitlines())


def _store_wheel(fetcher: Fetcher, file: Path) -> Pin:
    name, version, *_ = parse_wheel_filename(file.name)
    stored = fetcher.store.adopt(file)
    sha256 = stored.name
    fetcher.addresses[sha256] = stored.as_uri()
    return Pin(name=name, version=str(version), file=file.name, sha256=sha256)


def _write_placeholder_wheel(folder: Path, name: str) -> None:
    """Write an empty wheel that satisfies a dependency on `name`."""
    stem = f"{name.replace('-', '_')}-{_PLACEHOLDER_VERSION}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {_PLACEHOLDER_VERSION}\n"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
