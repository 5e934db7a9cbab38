"""The cache folder: downloads by hash, folders derived from them, and build folders.

Several processes may use it at once, and any of them may be killed at any moment.
"""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.files import file_hash, files_under, remove, size_of
from ortbuild.progress import log
from ortbuild.store import integrity

AREAS = {
    "blobs": "downloads, by SHA-256",
    "partial": "unfinished downloads",
    "resolved": "what each request last resolved to",
    "trees": "unpacked inputs and tool environments",
    "builds": "source trees being compiled",
    "failed": "artifacts that failed a check",
    "scratch": "files of running commands",
    "ccache": "compiler cache",
    "indexes": "package index metadata",
}


def fingerprint(*parts: object) -> str:
    """A short stable name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@cache
def code_fingerprint() -> str:
    """Changes with ortbuild itself, so that what an older one derived is made again."""
    files = (file for file in files_under(Path(__file__).parents[1]) if file.suffix != ".pyc")
    return fingerprint([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


class Store:
    def __init__(self, root: Path | None = None) -> None:
        chosen = root or os.environ.get("ORTBUILD_CACHE_DIR") or user_cache_path("ortbuild", appauthor=False)
        self.root = Path(chosen).expanduser().resolve()
        self._checked: set[str] = set()

    def area(self, name: str) -> Path:
        folder = self.root / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MissingPrerequisiteError(
                f"Cannot create the cache folder {folder}: {error.strerror}.",
                "Set ORTBUILD_CACHE_DIR to a folder that you can write to.",
            ) from error
        return folder

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        lock = FileLock(self.area("locks") / f"{name}.lock")
        try:
            lock.acquire(timeout=2)
        except Timeout:
            log.info("Waiting for another ortbuild that is working on %s", name)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def blob(self, sha256: str) -> Path | None:
        """The stored file with this hash. A damaged one is dropped, to be fetched again."""
        path = self.area("blobs") / sha256
        if not path.is_file():
            return None
        if file_hash(path) != sha256:
            log.warning("Dropping the damaged store entry %s", path)
            path.unlink(missing_ok=True)
            return None
        _mark_used(path)
        return path

    def adopt(self, file: Path) -> Path:
        """Move a finished file from elsewhere in the cache into the store."""
        return file.replace(self.area("blobs") / file_hash(file))

    def tree(self, key: str, fill: Callable[[Path], object], *, volatile: str = "") -> Path:
        """The folder that `fill` makes, made once for `key`. Callers only read it.

        It is filled in place, since environments cannot move, and counts only while it matches its tally.
        """
        entry = self.area("trees") / key
        content, marker = entry / "content", entry / "complete"
        with self.lock(key):
            if not (marker.exists() and (key in self._checked or integrity.holds(content, marker, volatile))):
                if marker.exists():
                    log.warning("Dropping the damaged store entry %s", entry)
                    marker.unlink()
                remove(entry)
                content.mkdir(parents=True)
                try:
                    fill(content)
                    integrity.write(content, marker, volatile)
                except BaseException:
                    remove(entry)
                    raise
            self._checked.add(key)
            _mark_used(entry)
        return content

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder. While any exists, the store counts as in use and is not pruned."""
        name = uuid.uuid4().hex[:12]
        folder = self.area("scratch") / name
        claim = FileLock(self.area("scratch") / f"{name}.lock")
        with self.lock("prune"):
            claim.acquire()
        try:
            folder.mkdir()
            yield folder
        finally:
            remove(folder)
            claim.release()
            with suppress(OSError):
                Path(claim.lock_file).unlink()

    def is_running(self, scratch_name: str) -> bool:
        """Whether the command that made this scratch folder still lives."""
        claim = self.area("scratch") / f"{scratch_name}.lock"
        try:
            with FileLock(claim, timeout=0) if claim.exists() else nullcontext():
                return False
        except Timeout:
            return True

    def sweep(self) -> None:
        """Remove the scratch folders of commands that were killed."""
        with self.lock("prune"):
            for entry in self.area("scratch").iterdir():
                if not self.is_running(entry.stem):
                    with suppress(OSError):  # it may be another user's
                        remove(entry)

    def sizes(self) -> dict[str, int]:
        return {name: size_of(self.area(name)) for name in AREAS}

    def prune(self, older_than_days: float) -> int:
        """Remove what was last used before then, and return the bytes freed."""
        cutoff = time.time() - older_than_days * 86400
        with self.lock("prune"):
            if any(self.is_running(claim.stem) for claim in self.area("scratch").glob("*.lock")):
                raise MissingPrerequisiteError(
                    f"Another ortbuild is using {self.root}.", "Prune again when it has finished."
                )
            doomed = list(self.area("scratch").iterdir())
            for name in AREAS.keys() - {"scratch"}:
                # ccache's folders are shards, so age is a matter of each file.
                entries = files_under(self.area(name)) if name == "ccache" else self.area(name).iterdir()
                doomed += [entry for entry in entries if entry.lstat().st_mtime <= cutoff]
            freed = sum(map(size_of, doomed))
            for entry in doomed:
                # Renamed first, so that an interrupted prune leaves no half-empty entry in service.
                remove(entry.rename(self.area("scratch") / uuid.uuid4().hex))
        return freed


def _mark_used(path: Path) -> None:
    with suppress(OSError):  # an entry of another user's is still good to read
        os.utime(path)
