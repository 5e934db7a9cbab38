"""The libraries that a repair may take. Nothing else of this machine is ever considered."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import Binary
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.progress import log
from ortbuild.targets import Target
from ortbuild.targets.libraries import is_vc_runtime, matches, system_provides


def fetch_vc_runtime(fetcher: Fetcher, target: Target) -> Path:
    return conda_prefix(fetcher, ["vc14_runtime"], target)


class LibrarySearchPath:
    def __init__(self, fetcher: Fetcher, target: Target, paths: Sequence[Path]) -> None:
        for path in paths:
            if not (path.is_dir() or (path.is_file() and path.suffix == ".whl")):
                raise BadInput(f"The library path {path} is neither a folder nor a wheel.", "Check the path.")
        self._fetcher, self._target, self._paths = fetcher, target, paths
        self.taken: list[Path] = []

    @cached_property
    def _files(self) -> list[Path]:
        found: list[Path] = []
        for path in self._paths:
            folders = [folder for folder in (path, path / "onnxruntime" / "capi") if folder.is_dir()]
            found += [file for folder in folders for file in sorted(folder.iterdir()) if os.access(file, os.R_OK)]
            for wheel in sorted(path.glob("onnxruntime*.whl")) if folders else [path]:
                found += files_under(StoredWheel.of(wheel).unpacked(self._fetcher.store))
        return found

    def state(self) -> list[tuple[Path, int, int]]:
        """Changes when any library on offer does."""
        return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in self._files if file.is_file()]

    def find(self, name: str) -> Binary | None:
        """The first library of that name that is built for the target. Never a driver."""
        found = self._first_fitting(name, self._files)
        if found is None and is_vc_runtime(name) and self._target.os == "windows":
            return self._first_fitting(name, fetch_vc_runtime(self._fetcher, self._target).iterdir())
        return found

    def _first_fitting(self, name: str, files: Iterable[Path]) -> Binary | None:
        for file in files:
            binary = read_binary(file, self._target) if matches(file.name, [name]) and file.is_file() else None
            if binary and binary.suits(self._target) and not (binary.damage or binary.is_driver):
                return binary
        return None

    def closure(self, names: Iterable[str]) -> list[Binary]:
        """Those of `names` that it has, and what they need in turn that the target lacks."""
        found: dict[str, Binary | None] = {}
        waiting = list(names)
        while waiting:
            name = waiting.pop().rpartition("/")[2]
            if name not in found and not system_provides(self._target, name, with_python=True):
                found[name] = library = self.find(name)
                waiting += library.needed if library else ()
        return list({library.path: library for library in found.values() if library}.values())

    def copy_in(self, library: Binary, destination: Path) -> Path:
        if library.path in self.taken and destination.is_file() and filecmp.cmp(library.path, destination):
            return destination  # two libraries need it
        log.info("Adding %s", library.path.name)
        destination.parent.mkdir(parents=True, exist_ok=True)
        destination.unlink(missing_ok=True)  # it may be a dangling link, or share its data with the store
        shutil.copyfile(library.path, destination)
        destination.chmod(0o755)
        self.taken.append(library.path)
        return destination
