"""A request for wheels, and the errors that resolving one can end in."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ortbuild import process
from ortbuild.errors import BadInput, BuildFailed, OrtbuildError
from ortbuild.inputs.pins import Pins
from ortbuild.targets import Target

_UNUSABLE_REQUIREMENT = re.compile(r"parse requirement|Error parsing|Unexpected '|Building source dist")
# For a platform that it has no name for, uv spells out all markers, again and again.
_ALL_MARKERS = re.compile(r"(\w+ == '[^']*' and ){4,}\w+ == '[^']*'")
_HINT_ON_MARKERS = re.compile(r"^.*`tool\.uv\.environments`.*\n", re.MULTILINE)
_REQUIREMENTS_IN_MESSAGE = 8


class NoWheel(BadInput):
    """The index answered, but has no wheel that fits."""

    def __init__(self, requirements: Sequence[str | Path], target: Target, python: str, cause: str) -> None:
        super().__init__(
            f"No wheel of {_comma_separated(requirements)} fits {target.name} with Python {python}:\n{cause}",
            "Choose another version or `python`, or add an index that has such a wheel to pip's settings.",
        )


@dataclass(frozen=True)
class WheelRequest:
    requirements: Sequence[str | Path]
    """Each is a requirement, the path of a wheel, or the path of a file that the resolver is to read."""
    target: Target
    python: str
    dependencies: bool = True
    excluded: Collection[str] = ()
    """Packages that count as already present, whichever package needs them."""
    constraints: Sequence[str] = ()
    options: Sequence[str] = ()
    """The lines of options from requirements files, such as `--extra-index-url URL`."""
    hashes: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each project whose hashes the user lists, the SHA-256 digests among them."""
    preferred: Pins = ()
    """The pins that are to stay unless the requirements rule them out."""
    takes_sdists: bool = False
    """Whether a release that has no wheel for any system may be taken as source."""

    def constrained_by(self, constraints: Sequence[str]) -> "WheelRequest":
        return replace(self, constraints=[*self.constraints, *constraints])

    def requirement_files(self) -> list[str]:
        return [str(requirement) for requirement in self.requirements if _is_requirements_file(requirement)]

    def requirement_lines(self) -> list[str]:
        """Return a requirements file with the options, and the requirements that are not in a file already."""
        lines = list(self.options)
        for requirement in self.requirements:
            if not isinstance(requirement, Path):
                lines.append(requirement)
            elif not _is_requirements_file(requirement):
                lines.append(requirement.as_uri())
        return lines


def resolver_error(request: WheelRequest, output: str) -> OrtbuildError:
    """Return the error that explains what uv has printed."""
    process.check_disk_space(output)
    cause = process.last_lines(_ALL_MARKERS.sub(request.target.name, _HINT_ON_MARKERS.sub("", output)))

    if "No solution found" in output:
        return NoWheel(request.requirements, request.target, request.python, cause)
    if "conflicting URLs" in output:
        return BadInput(f"The requirements contradict one another:\n{cause}", "Loosen or remove one of them.")
    if _UNUSABLE_REQUIREMENT.search(output):
        return BadInput(f"Cannot use the requirements:\n{cause}", "Name packages that have wheels, or local wheels.")
    return BuildFailed(
        f"Cannot ask the package index for {_comma_separated(request.requirements)}:\n{cause}",
        "Check the index, proxy and certificate settings, or use --offline after `ortbuild fetch`.",
    )


def _is_requirements_file(requirement: str | Path) -> bool:
    return isinstance(requirement, Path) and requirement.suffix != ".whl"


def _comma_separated(requirements: Sequence[str | Path]) -> str:
    named = ", ".join(str(requirement) for requirement in requirements[:_REQUIREMENTS_IN_MESSAGE])
    other_count = len(requirements) - _REQUIREMENTS_IN_MESSAGE
    return f"{named} and {other_count} more" if other_count > 0 else named
