"""The cache folder: downloads by hash, folders derived from them, and build folders.

Several processes may use it at once, and any of them may be killed at any moment.
"""

import hashlib
import json
import os
import shutil
import stat
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from ortbuild.errors import MachineLacks
from ortbuild.progress import log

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


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """A large file is hashed once while it stays the same; a small one could change within a clock tick."""
    status = path.stat()
    hasher = _hash if status.st_size > 2**22 else _hash.__wrapped__
    return hasher(path, algorithm, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


@cache
def _hash(path: Path, algorithm: str, _state: object) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()


def file_state(path: Path) -> str | None:
    """Changes whenever the file does, and is far cheaper than a hash. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"  # not ctime, which every new hard link changes


def fingerprint(*parts: object) -> str:
    """A short stable name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@cache
def code_fingerprint() -> str:
    """Changes with ortbuild itself, so that what an older one derived is made again."""
    files = (file for file in files_under(Path(__file__).parent) if file.suffix != ".pyc")
    return fingerprint([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_if_changed(path: Path, text: str) -> None:
    """For inputs of Ninja and CMake, which take a new time for a change."""
    if not (path.exists() and path.read_text(encoding="utf-8") == text):
        write_atomically(path, text)


def files_under(folder: Path) -> list[Path]:
    """Every file and link below `folder`, sorted. Links to folders are listed, not followed."""
    found: list[Path] = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            path = folder / entry.name
            found += files_under(path) if entry.is_dir(follow_symlinks=False) else [path]
    return found


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in (files_under(path) if path.is_dir() else [path]))


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # git's objects on Windows, and read-only folders anywhere
        for entry in [path, *path.rglob("*")]:
            if not entry.is_symlink():
                entry.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    """For files that nobody edits in place: both names may share their data."""
    Path(destination).unlink(missing_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


class Store:
    def __init__(self, root: Path | None = None) -> None:
        chosen = root or os.environ.get("ORTBUILD_CACHE_DIR") or user_cache_path("ortbuild", appauthor=False)
        self.root = Path(chosen).expanduser().resolve()

    def area(self, name: str) -> Path:
        folder = self.root / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MachineLacks(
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

    def tree(self, key: str, fill: Callable[[Path], object]) -> Path:
        """The folder that `fill` makes, made once for `key`. Callers only read it.

        It is filled in place, since environments cannot move, and counts only once its marker exists.
        """
        entry = self.area("trees") / key
        content, marker = entry / "content", entry / "complete"
        with self.lock(key):
            if not (marker.exists() and content.is_dir()):
                remove(entry)
                content.mkdir(parents=True)
                try:
                    fill(content)
                except BaseException:
                    remove(entry)
                    raise
                marker.touch()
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

    def sizes(self) -> dict[str, int]:
        return {name: size_of(self.area(name)) for name in AREAS}

    def prune(self, older_than_days: float) -> int:
        """Remove what was last used before then, and return the bytes freed."""
        cutoff = time.time() - older_than_days * 86400
        with self.lock("prune"):
            self._refuse_while_in_use()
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

    def _refuse_while_in_use(self) -> None:
        for claim in self.area("scratch").glob("*.lock"):
            try:
                with FileLock(claim, timeout=0):
                    pass
            except Timeout:
                raise MachineLacks(
                    f"Another ortbuild is using {self.root}.", "Prune again when it has finished."
                ) from None


def _mark_used(path: Path) -> None:
    with suppress(OSError):  # an entry of another user's is still good to read
        os.utime(path)
