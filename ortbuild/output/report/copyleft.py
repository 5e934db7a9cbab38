"""The finding for code under the GPL, whose terms reach whoever passes the artifact on."""

from collections.abc import Iterator

from ortbuild.binary.origins.licences import is_gpl
from ortbuild.binary.origins.packages import Package
from ortbuild.binary.origins.third_party import known_library
from ortbuild.output.report.inventory import ArtifactInventory
from ortbuild.results import Finding

_FIX = (
    "Check that you may distribute it. If the app does not need it, "
    "take the package that brings it out of the requirements, or name it in `exclude_modules`."
)
# Its exception for the launcher, which is all of it that a bundle holds, is not in its metadata.
_PYINSTALLER = "pyinstaller"


def gpl_findings(artifact: str, inventory: ArtifactInventory) -> Iterator[Finding]:
    for _role, part in inventory.parts:
        licence = _gpl_of(part.package, part.libraries)
        if licence:
            files = f" ({', '.join(part.libraries)})" if part.libraries else ""
            message = f"It holds {part.package.name}{files}, whose licence is {licence}."
            yield Finding("gpl-library", "warning", artifact, message, _FIX)


def _gpl_of(package: Package, libraries: tuple[str, ...]) -> str | None:
    candidates = [package]
    if package.is_from_debian:  # its licences are those of the whole source, with the build scripts and the manual
        candidates = [known for name in libraries if (known := known_library(name))]
    for candidate in candidates:
        if candidate.license and is_gpl(candidate.license) and candidate.name != _PYINSTALLER:
            return candidate.license
    return None
