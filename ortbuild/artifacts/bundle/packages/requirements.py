"""What an app's requirements demand of the wheels: their hashes, and that local ones are whole."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.inputs.wheels.fetch import StoredWheel, check_local_wheel
from ortbuild.inputs.wheels.requirement import ListedRequirement
from ortbuild.inputs.wheels.requirement_set import read_requirements
from ortbuild.recipe import Bundle
from ortbuild.results import Finding
from ortbuild.store import Store


def requirement_files(bundle: Bundle) -> list[Path]:
    """Return the bundle's requirements files, the files that they include, and the local wheels that they name."""
    requirements = read_requirements(bundle.requirements)
    local_wheels = [listed.local_file for listed in requirements.listed if listed.local_file]
    return [*requirements.files, *requirements.project_files, *local_wheels]


def check_locations(store: Store, requirements: Sequence[ListedRequirement]) -> None:
    """Refuse a path or a URL that is not a wheel's, and a local wheel that is damaged."""
    for listed in requirements:
        listed.check_location()
        if listed.local_file and not listed.hashes:
            check_local_wheel(store, StoredWheel.of(listed.local_file))


def check_hashes(requirements: Sequence[ListedRequirement], wheels: Sequence[StoredWheel]) -> None:
    """Refuse a wheel that has none of the hashes that a line lists for it. A resolver does not look at them."""
    wheels_by_project = {wheel.project: wheel for wheel in wheels}
    for listed in requirements:
        wheel = wheels_by_project.get(listed.name)
        if not wheel or not listed.hashes:
            continue
        actual = {algorithm: file_hash(wheel.sdist or wheel.path, algorithm) for algorithm in listed.hashes}
        if not any(actual[algorithm] in digests for algorithm, digests in listed.hashes.items()):
            algorithm = min(listed.hashes)
            raise BadInput(
                f"{listed.origin}: {wheel.name} has the {algorithm} {actual[algorithm]}, "
                "which the requirements file does not list.",
                "Check the index. If the hashes were made for another platform, add those of the target's.",
            )


def check_all_have_hashes(
    requirements: Sequence[ListedRequirement], wheels: Sequence[StoredWheel], exempt: Collection[str]
) -> None:
    """Enforce `--require-hashes` for every wheel but those of the projects that are `exempt`."""
    hashed_projects = {listed.name for listed in requirements if listed.hashes}
    for wheel in wheels:
        if wheel.project not in hashed_projects and wheel.project not in exempt:
            raise BadInput(
                f"A requirements file says --require-hashes, and lists no hash for {wheel.name}.",
                f"Add a line for {wheel.project} with `--hash=sha256:{wheel.sha256}`, if you trust that file.",
            )


def differences_from_record(store: Store, wheels: Sequence[StoredWheel]) -> Iterator[Finding]:
    """Note each wheel that was published with a RECORD that does not match its files."""
    for wheel in wheels:
        mismatches = wheel.record_mismatches(store)
        if not mismatches:
            continue
        first_path = min(mismatches)
        others = f", and {len(mismatches) - 1} more do not match it" if len(mismatches) > 1 else ""
        message = f"{first_path} {mismatches[first_path]}{others}. The wheel itself has its pinned hash."
        fix = "Nothing: some publishers sign or strip files after they have written RECORD."
        yield Finding("record-mismatch", "note", wheel.name, message, fix)
