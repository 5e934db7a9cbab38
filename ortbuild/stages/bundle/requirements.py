"""An app's requirements files: what they include, and the hashes that they demand."""

import re
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.recipe import Bundle
from ortbuild.store import fingerprint


def requirements_identity(bundle: Bundle) -> list[str]:
    """The requirements by content, the same on any machine and with any line ending."""
    found = [each for each in bundle.requirements if isinstance(each, str)]
    found += [file_hash(each) for each in bundle.requirements if isinstance(each, Path) and each.suffix == ".whl"]
    return sorted(found + [fingerprint(text.split()) for text in requirement_files(bundle).values()])


def requirement_files(bundle: Bundle) -> dict[Path, str]:
    """With those that they include, and the text of each."""
    texts = {}
    waiting = [each for each in bundle.requirements if isinstance(each, Path) and each.suffix != ".whl"]
    for file in waiting:
        # Only ASCII matters here, and this reads it from UTF-16 too. uv does the real parsing.
        text = file.read_text(encoding="ascii", errors="ignore").replace("\0", "")
        named = re.findall(r"^\s*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", text, re.MULTILINE)
        waiting += [
            path for name in named if (path := (file.parent / name).resolve()).is_file() and path not in waiting
        ]
        texts[file] = text
    return texts


def check_hashes(bundle: Bundle, wheels: Sequence[StoredWheel]) -> None:
    """uv resolves without looking at --hash, and whoever wrote one relies on it."""
    by_name = {canonicalize_name(wheel.name.partition("-")[0]): wheel for wheel in wheels}
    for line in re.sub(r"\\\s*\n", " ", "\n".join(requirement_files(bundle).values())).splitlines():
        hashes, name = re.findall(r"--hash[ =]sha256:(\w+)", line), re.match(r"\s*([\w.-]+)", line)
        if hashes and name and (wheel := by_name.get(canonicalize_name(name[1]))) and wheel.sha256 not in hashes:
            raise BadInput(
                f"{wheel.name} has the sha256 {wheel.sha256}, which the requirements file does not list.",
                "Generate the file's hashes for the target's platform too.",
            )
