"""A lock on one of the user's folders. It holds across caches, and leaves no file behind."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ortbuild.progress import log


@contextmanager
def lock_folder(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the folder's lock. Without `wait`, raises BlockingIOError if another process has it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(_system_lock(folder, wait=False))
        except BlockingIOError:
            if not wait:
                raise
            log.info("Waiting for another process that has locked %s", folder)
            stack.enter_context(_system_lock(folder, wait=True))
        yield


if sys.platform == "win32":

    @contextmanager
    def _system_lock(folder: Path, *, wait: bool) -> Iterator[None]:
        """Windows cannot lock a folder, but there a lock file is deleted when it is released."""
        lock = FileLock(folder / ".ortbuild.lock")
        try:
            held_lock = lock.acquire(blocking=wait)
        except Timeout as error:
            raise BlockingIOError(str(error)) from error
        with held_lock:
            yield

else:
    import fcntl

    @contextmanager
    def _system_lock(folder: Path, *, wait: bool) -> Iterator[None]:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(descriptor)
