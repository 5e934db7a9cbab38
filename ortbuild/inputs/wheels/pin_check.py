"""Whether pinned wheels meet a requirement. This judges the entries of a lock that does not say what they are for."""

from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.files import file_hash
from ortbuild.inputs.fetcher import Pin, Pins
from ortbuild.inputs.wheels.markers import applies_to
from ortbuild.inputs.wheels.requirement import ListedRequirement
from ortbuild.targets import Target


def unmet_requirement(requirements: Iterable[str], pins: Pins, target: Target, python: str) -> str | None:
    """Return the first requirement that applies to the target and that no pin meets, or None."""
    for text in requirements:
        requirement = Requirement(text)
        if not applies_to(requirement, target, python):
            continue
        pin = _pin_for(requirement, pins)
        if pin is None or not _has_allowed_version(pin, requirement):
            return f"`{text}`"
    return None


def unmet_listed_requirement(requirements: Iterable[ListedRequirement], pins: Pins) -> str | None:
    """Return the first of an app's requirements and constraints that the pins do not meet, or None."""
    for listed in requirements:
        pin = _pin_for(listed.requirement, pins)
        is_met = _meets(pin, listed) if pin else listed.is_constraint
        if not is_met:
            return f"`{listed.name}` as {listed.origin} asks for it"
    return None


def _meets(pin: Pin, listed: ListedRequirement) -> bool:
    if not _has_allowed_version(pin, listed.requirement):
        return False
    if listed.file_name and listed.file_name != pin.file:
        return False
    if listed.local_file and listed.local_file.is_file():
        return file_hash(listed.local_file) == pin.sha256

    has_only_sha256 = set(listed.hashes) == {"sha256"}
    return not has_only_sha256 or pin.sha256 in listed.hashes["sha256"]


def _pin_for(requirement: Requirement, pins: Pins) -> Pin | None:
    name = canonicalize_name(requirement.name)
    return next((pin for pin in pins if canonicalize_name(pin.name) == name), None)


def _has_allowed_version(pin: Pin, requirement: Requirement) -> bool:
    return requirement.specifier.contains(pin.version or "0", prereleases=True)
