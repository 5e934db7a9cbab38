"""The repair of an artifact that anyone may have made."""

import os
from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.pack import write_tar, write_zip
from ortbuild.checks.audit import audit_contents
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.mend import Supply, repair_contents
from ortbuild.pipeline.auditing import PathLike, opened, provider_names, python_version
from ortbuild.report.publish import check_writable, publish
from ortbuild.results import CheckFailed, Repaired, errors_in


def repair(
    artifact: PathLike,
    target: PathLike,
    out: PathLike,
    *,
    lib_paths: Sequence[PathLike] = (),
    providers: Sequence[str] = (),
    python: str | None = None,
    strip: bool = False,
) -> Repaired:
    """Write a repaired copy into the folder `out`. Raises CheckFailed, and writes nothing, if an error remains."""
    names, python, original = provider_names(providers), python_version(python), Path(artifact).resolve()
    if Path(out).resolve().is_relative_to(original):
        raise BadInput(f"{out} lies inside {artifact}, which a repair never changes.", "Use another --out.")
    check_writable(Path(out))
    with opened(artifact, target, private=True) as (store, contents), store.scratch() as scratch:
        supply = Supply(Fetcher(store), contents.target, [Path(path) for path in lib_paths])
        contents = repair_contents(contents, names, supply, strip=strip)
        finished = contents.root if original.is_dir() else _packed(contents, scratch)
        destination = Path(out, contents.name)
        if original.is_relative_to(destination.resolve()):
            raise BadInput(f"The repaired copy would replace {artifact}.", "Use another --out.")
        _check_nothing_is_lost(destination, finished)
        report = audit_contents(contents.again(), names, python=python)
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
