"""Stage: make an artifact load on its target. Strip first, patch second; the caller audits afterwards."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.strip import strip_elf
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.progress import log
from ortbuild.providers.dependency_graph import DependencyGraph, absent_parts
from ortbuild.stages.repair.licences import credit
from ortbuild.stages.repair.linux import repair_linux
from ortbuild.stages.repair.macos import repair_macos
from ortbuild.stages.repair.search_path import LibrarySearchPath, fetch_vc_runtime
from ortbuild.stages.repair.windows import repair_windows
from ortbuild.store import code_fingerprint, fingerprint
from ortbuild.targets import Target
from ortbuild.targets.libraries import is_driver

__all__ = ["RepairSettings", "fetch_repair_inputs", "repair", "repair_fingerprint"]

_BY_SYSTEM = {"linux": repair_linux, "windows": repair_windows, "macos": repair_macos}


@dataclass(frozen=True)
class RepairSettings:
    target: Target
    """Without the libraries that the artifact is to bundle although the machine may have them."""
    providers: tuple[str, ...]
    library_paths: tuple[Path, ...]
    """The folders and wheels from which missing libraries may be taken."""
    strip: bool

    def with_libraries(self, folders: Sequence[Path]) -> "RepairSettings":
        return replace(self, library_paths=(*self.library_paths, *folders))


def fetch_repair_inputs(fetcher: Fetcher, target: Target) -> Path | None:
    return fetch_vc_runtime(fetcher, target) if target.os == "windows" else None


def repair_fingerprint(fetcher: Fetcher, settings: RepairSettings) -> str:
    """Everything besides the artifact on which a repair's result depends."""
    libraries = LibrarySearchPath(fetcher, settings.target, settings.library_paths).state()
    inputs = fetch_repair_inputs(fetcher, settings.target)
    target = settings.target.model_dump()
    return fingerprint(code_fingerprint(), target, settings.providers, settings.strip, libraries, inputs)


def repair(fetcher: Fetcher, settings: RepairSettings, contents: Contents) -> Contents:
    """Change the folder, which must be the caller's own, and return the new view of it."""
    providers = settings.providers
    search_path = LibrarySearchPath(fetcher, settings.target, settings.library_paths)
    changed = _remove_drivers(contents) | _restore_parts(contents, providers, search_path)
    if settings.strip:
        unstripped = (b for b in contents.binaries.values() if b.has_symbols and not b.damage and b.path.exists())
        changed |= any([strip_elf(binary.path) for binary in unstripped])  # noqa: C419 - each must run
    with tempfile.TemporaryDirectory(dir=contents.root.parent) as scratch:
        repair_for_system = _BY_SYSTEM[contents.target.os]
        contents = repair_for_system(
            contents.rescanned() if changed else contents, providers, search_path, Path(scratch)
        )
    # What was only moved within the artifact, or given back to ONNX Runtime, is no graft.
    grafts = [
        file for file in search_path.taken if not file.is_relative_to(contents.root) and "onnxruntime" not in file.name
    ]
    if not grafts:
        return contents
    credit(contents, grafts)
    return contents.rescanned()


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


def _restore_parts(contents: Contents, providers: Sequence[str], search_path: LibrarySearchPath) -> bool:
    if contents.runtime is None:
        return False
    parts = list(filter(None, map(search_path.find, absent_parts(DependencyGraph(contents, providers)))))
    for part in parts:
        search_path.copy_in(part, contents.runtime.path.with_name(part.path.name))
    return bool(parts)
