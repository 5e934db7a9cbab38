"""Stage: make an artifact load on its target. Strip first, patch second; the caller audits afterwards."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.strip import strip_elf
from ortbuild.mend.credit import credit
from ortbuild.mend.linux import repair_linux
from ortbuild.mend.macos import repair_macos
from ortbuild.mend.supply import Supply, fetch_vc_runtime
from ortbuild.mend.windows import repair_windows
from ortbuild.progress import log
from ortbuild.providers.loading import Loading, absent_parts
from ortbuild.targets.libraries import is_driver

__all__ = ["Supply", "fetch_vc_runtime", "repair_contents"]

_BY_SYSTEM = {"linux": repair_linux, "windows": repair_windows, "macos": repair_macos}


def repair_contents(contents: Contents, providers: Sequence[str], supply: Supply, *, strip: bool) -> Contents:
    """Change the folder, which must be the caller's own, and return the new view of it."""
    changed = _remove_drivers(contents) | _restore_parts(contents, providers, supply)
    if strip:
        unstripped = (b for b in contents.binaries.values() if b.has_symbols and not b.damage and b.path.exists())
        changed |= any([strip_elf(binary.path) for binary in unstripped])  # noqa: C419 - each must run
    with tempfile.TemporaryDirectory(dir=contents.root.parent) as scratch:
        repair = _BY_SYSTEM[contents.target.os]
        contents = repair(contents.again() if changed else contents, providers, supply, Path(scratch))
    # What was only moved within the artifact, or given back to ONNX Runtime, is no graft.
    grafts = [
        file for file in supply.taken if not file.is_relative_to(contents.root) and "onnxruntime" not in file.name
    ]
    if not grafts:
        return contents
    credit(contents, grafts)
    return contents.again()


def _remove_drivers(contents: Contents) -> bool:
    drivers = [
        file for file, binary in contents.loadable.items() if is_driver(file.name) or is_driver(binary.name or "")
    ]
    # A copy that auditwheel has renamed is asked for by that name, and only the audit can explain it.
    drivers = [file for file in drivers if not file.name.startswith("libcuda-")]
    for file in drivers:
        log.info("Removing the driver library %s", contents.relative(file))
        file.unlink()
    return bool(drivers)


def _restore_parts(contents: Contents, providers: Sequence[str], supply: Supply) -> bool:
    if contents.runtime is None:
        return False
    parts = list(filter(None, map(supply.find, absent_parts(Loading(contents, providers)))))
    for part in parts:
        supply.copy_in(part, contents.runtime.path.with_name(part.path.name))
    return bool(parts)
