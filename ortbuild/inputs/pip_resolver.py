"""Resolves wheels with `pip download`, for platforms that uv does not know, such as 32-bit Arm."""

import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import parse_wheel_filename

from ortbuild import process
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.wheel_request import WheelRequest, resolver_error

_PLACEHOLDER_VERSION = "1.999"


def resolve_with_pip(fetcher: Fetcher, request: WheelRequest, extra_options: Sequence[str]) -> list[Pin]:
    """Return the pins of the wheels. pip downloads them as it resolves, so they go into the store at once."""
    with fetcher.store.scratch() as downloads, fetcher.store.scratch() as placeholders:
        # pip cannot be told to leave a dependency out, and would find no armv7 wheel of ONNX Runtime.
        for name in request.excluded:
            if name.startswith("onnxruntime"):
                _write_placeholder_wheel(placeholders, name)

        command = _download_command(request, downloads, placeholders)
        result = process.run([*command, *extra_options], check=False)
        if result.returncode != 0:
            raise resolver_error(request, result.stderr, no_match_text="No matching distribution")

        pins = [_store_wheel(fetcher, file) for file in sorted(downloads.glob("*.whl"))]
    return [pin for pin in pins if pin.name not in request.excluded]


def _download_command(request: WheelRequest, destination: Path, placeholders: Path) -> list[str]:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", str(destination)]
    command += [f"--platform={tag}" for tag in request.target.platform_tags()]
    command.append(f"--find-links={placeholders}")
    command += request.common_options()
    command += request.requirement_lines()
    command += [f"--requirement={file}" for file in request.requirement_files()]
    return command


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
