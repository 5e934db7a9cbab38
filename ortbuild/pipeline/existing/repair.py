"""The repair of an existing artifact."""

import os
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.pack import write_tar, write_zip
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.pipeline.existing import opened
from ortbuild.results import CheckFailed, Repaired, errors_in
from ortbuild.stages.audit import audit_contents
from ortbuild.stages.repair import RepairSettings, repair
from ortbuild.stages.report.publish import check_writable, publish
from ortbuild.store import Store


def repair_artifact(artifact: Path, out: Path, settings: RepairSettings, python: str | None) -> Repaired:
    original = artifact.resolve()
    if out.resolve().is_relative_to(original):
        raise BadInput(f"{out} lies inside {artifact}, which a repair never changes.", "Use another --out.")
    check_writable(out)

    store = Store()
    with opened(store, artifact, settings.target, private=True) as contents, store.scratch() as scratch:
        repaired = repair(Fetcher(store), settings, contents)
        finished = repaired.root if original.is_dir() else _packed(repaired, scratch)

        destination = out / repaired.name
        if original.is_relative_to(destination.resolve()):
            raise BadInput(f"The repaired copy would replace {artifact}.", "Use another --out.")
        _check_nothing_is_lost(destination, finished)

        report = audit_contents(repaired.rescanned(), settings.providers, python=python)
        if errors_in(report.findings):
            raise CheckFailed(f"{original.name} cannot be fully repaired.", "Nothing was written.", report)
        publish(store, finished, destination)
    return Repaired(destination, report)


def _check_nothing_is_lost(destination: Path, finished: Path) -> None:
    """An earlier repair's result may be replaced, but not another folder of that name."""
    if not destination.is_dir():
        return
    for file in files_under(destination):
        replacement = finished / file.relative_to(destination)
        if not os.path.lexists(replacement):
            message = f"{destination} exists, and replacing it would lose {file}."
            raise BadInput(message, "Move it, or use another --out.")


def _packed(contents: Contents, folder: Path) -> Path:
    """Pack the contents into `folder`, in the format that they came in, and return the file."""
    if contents.wheel:
        return contents.wheel.pack(folder)

    archive = folder / contents.name
    if contents.name.lower().endswith(".zip"):
        write_zip(contents.root, archive)
    else:
        write_tar(contents.root, archive)
    return archive
