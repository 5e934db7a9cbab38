"""Only what is proven is published."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from ortbuild.binary.contents import MODULE_STEM
from ortbuild.errors import BadInput
from ortbuild.output.manifest import open_output
from ortbuild.output.report.unproven import why_unproven
from ortbuild.output.written import is_output, require_unchanged
from ortbuild.progress import log


def check_publishable(wheels: Iterable[Path], *, allow_unproven: bool) -> None:
    """Refuse a wheel that differs from its manifest, and one that is not proven unless that is allowed."""
    problems = [f"{wheel} is not proven: {reason}" for wheel in wheels if (reason := _why_unproven(wheel))]
    if problems and not allow_unproven:
        raise BadInput(
            "\n".join([*problems, "Nothing was published."]),
            "Run `ortbuild verify` on its output folder, on a machine that can run it. Or give --allow-unproven.",
        )
    for problem in problems:
        log.warning("%s", problem)


def _why_unproven(wheel: Path) -> str | None:
    place = wheel if is_output(wheel.parent) else wheel.resolve()
    if not is_output(place.parent):
        # An index may also serve other packages, of which there is nothing to prove.
        return "it is an ONNX Runtime, and has no build's manifest beside it" if _holds_runtime(wheel) else None

    output = open_output(place.parent)
    for artifact in output.artifacts:
        if artifact.path == place.name:
            require_unchanged(output.folder, artifact)
            return why_unproven(output, artifact.path)
    return "the manifest beside it does not list it"


def _holds_runtime(wheel: Path) -> bool:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return any(MODULE_STEM in name for name in archive.namelist())
    except zipfile.BadZipFile:  # reading its metadata says what is wrong with it
        return False
