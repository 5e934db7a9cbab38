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
    for file in files_under(destination) if destination.is_dir() else ():
        if not os.path.lexists(finished / file.relative_to(destination)):
            raise BadInput(
                f"{destination} exists, and replacing it would lose {file}.", "Move it, or use another --out."
            )


def _packed(contents: Contents, folder: Path) -> Path:
    if contents.wheel:
        return contents.wheel.pack(folder)
    (write_zip if contents.name.lower().endswith(".zip") else write_tar)(contents.root, folder / contents.name)
    return folder / contents.name
