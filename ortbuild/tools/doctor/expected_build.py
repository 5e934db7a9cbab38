"""Checking that an environment imports one particular build of ONNX Runtime."""

import base64
import csv
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ortbuild.binary.layout import BUILD_STAMP
from ortbuild.errors import BadInput
from ortbuild.files import file_hash, files_under
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.results import Finding
from ortbuild.store import Store
from ortbuild.tools.doctor.environment import Environment, RuntimeDistribution

_FIX = "Uninstall every ONNX Runtime package, and install the build with the constraints that `ortbuild index` writes."


def build_stamp(env: Environment) -> str | None:
    """Return the `NAME==VERSION` that ortbuild wrote into the imported package, if it did."""
    package = env.package("onnxruntime")
    stamp = BUILD_STAMP.search((package.root / "__init__.py").read_bytes()) if package else None
    return stamp["pin"].decode() if stamp else None


def wrong_build_findings(env: Environment, expected: str) -> Iterator[Finding]:
    """`expected` is a version, `NAME==VERSION`, or the path of the wheel."""
    wheel = _expected_wheel(expected)
    name, version = (wheel.project, wheel.version) if wheel else _parse_pin(expected)

    problem = _difference(env, name, version, wheel)
    if problem:
        yield Finding("wrong-build", "error", env.executable, f"{expected} is expected, but {problem}.", _FIX)


def _expected_wheel(expected: str) -> StoredWheel | None:
    if not expected.lower().endswith(".whl"):
        return None
    if not Path(expected).is_file():
        raise BadInput(f"--expect: there is no file {expected}.", "Give the wheel's path, or its version.")
    wheel = StoredWheel.of(Path(expected))
    wheel.unpacked(Store())  # refuses a damaged file, and a name that is not a wheel's
    return wheel


def _parse_pin(expected: str) -> tuple[str | None, Version]:
    *name, version = re.split(r"==|\s+(?=\d)", expected.strip(), maxsplit=1)
    try:
        return (canonicalize_name(name[0].strip()) if name else None), Version(version)
    except InvalidVersion:
        fix = "Give a version such as 1.23.2+acme, NAME==VERSION, or the wheel's path."
        raise BadInput(f"--expect: `{expected}` names no build.", fix) from None


def _difference(env: Environment, name: str | None, version: Version, wheel: StoredWheel | None) -> str | None:
    """Return how what `import onnxruntime` finds differs from that build, if it does."""
    if not env.import_candidates:
        return "no ONNX Runtime is installed"
    imported = env.import_candidates[0]
    site = imported.parent
    beside_it = [runtime for runtime in env.runtimes if Path(runtime.site) == site]
    named = [runtime for runtime in beside_it if name in (None, canonicalize_name(runtime.name))]
    matching = [runtime for runtime in named if Version(runtime.version) == version]
    if not matching:
        installed = ", ".join(str(runtime) for runtime in env.runtimes) or "no package of it"
        return f"Python imports {imported}, and has {installed}"

    # Another package may have overwritten the files, and left the metadata.
    changed = _differing_from_wheel(site, wheel) if wheel else _differing_from_record(site, matching[0])
    if not changed:
        return None
    return f"{len(changed)} of its files are missing or differ, such as {site / changed[0]}"


def _differing_from_wheel(site: Path, wheel: StoredWheel) -> list[str]:
    root = wheel.unpacked(Store())
    hashes = {file.relative_to(root).as_posix(): file_hash(file) for file in files_under(root / "onnxruntime")}
    return [path for path, sha256 in hashes.items() if not _has_hash(site / path, sha256)]


def _differing_from_record(site: Path, runtime: RuntimeDistribution) -> list[str]:
    (distribution, *_others) = metadata.distributions(name=runtime.name, path=[str(site)])
    changed = []
    for path, recorded, _size in csv.reader((distribution.read_text("RECORD") or "").splitlines()):
        if path.startswith("onnxruntime/") and recorded.startswith("sha256="):
            sha256 = base64.urlsafe_b64decode(recorded.removeprefix("sha256=") + "==").hex()
            if not _has_hash(site / path, sha256):
                changed.append(path)
    return changed


def _has_hash(file: Path, sha256: str) -> bool:
    return file.is_file() and file_hash(file) == sha256
