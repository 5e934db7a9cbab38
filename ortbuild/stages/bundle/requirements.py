"""An app's requirements files: what they include, and the hashes that they demand."""

import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.recipe import Bundle
from ortbuild.store import fingerprint

_INCLUDED_FILE = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", re.MULTILINE)
_LINE_CONTINUATION = re.compile(r"\\\s*\n")
_PACKAGE_NAME = re.compile(r"\s*(?P<name>[\w.-]+)")
_SHA256_OPTION = re.compile(r"--hash[ =]sha256:(\w+)")


def requirements_identity(bundle: Bundle) -> list[str]:
    """Identify the requirements by their content. The result is the same on any machine and with any line ending."""
    identity = []
    for requirement in bundle.requirements:
        if isinstance(requirement, str):
            identity.append(requirement)
        elif requirement.suffix == ".whl":
            identity.append(file_hash(requirement))
    for text in requirement_files(bundle).values():
        identity.append(fingerprint(text.split()))
    return sorted(identity)


def requirement_files(bundle: Bundle) -> dict[Path, str]:
    """Return the text of each of the bundle's requirements files, and of each file that they include."""
    paths = [requirement for requirement in bundle.requirements if isinstance(requirement, Path)]
    pending = deque(path for path in paths if path.suffix != ".whl")

    texts: dict[Path, str] = {}
    while pending:
        file = pending.popleft()
        if file in texts:
            continue
        # Only ASCII matters here, and this reads it from UTF-16 too. uv does the real parsing.
        text = file.read_text(encoding="ascii", errors="ignore").replace("\0", "")
        texts[file] = text

        for name in _INCLUDED_FILE.findall(text):
            included = (file.parent / name).resolve()
            if included.is_file():
                pending.append(included)
    return texts


def check_hashes(bundle: Bundle, wheels: Sequence[StoredWheel]) -> None:
    """Refuse a wheel whose hash is not among those that a requirements file lists for it.

    uv resolves without looking at --hash, and whoever wrote one relies on it.
    """
    wheels_by_name = {}
    for stored in wheels:
        distribution, _, _rest = stored.name.partition("-")
        wheels_by_name[canonicalize_name(distribution)] = stored

    text = "\n".join(requirement_files(bundle).values())
    for line in _LINE_CONTINUATION.sub(" ", text).splitlines():
        package = _PACKAGE_NAME.match(line)
        allowed_hashes = _SHA256_OPTION.findall(line)
        if package is None or not allowed_hashes:
            continue

        wheel = wheels_by_name.get(canonicalize_name(package["name"]))
        if wheel and wheel.sha256 not in allowed_hashes:
            raise BadInput(
                f"{wheel.name} has the sha256 {wheel.sha256}, which the requirements file does not list.",
                "Generate the file's hashes for the target's platform too.",
            )
