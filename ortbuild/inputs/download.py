"""Downloads, resumed and checked before they enter the store."""

from pathlib import Path

from ortbuild.errors import BuildFailed
from ortbuild.files import file_hash
from ortbuild.progress import log
from ortbuild.store import Store, fingerprint


class WrongHash(BuildFailed):
    def __init__(self, name: str, algorithm: str, expected: str, actual: str) -> None:
        super().__init__(
            f"{name} is not the pinned file: its {algorithm} is {actual}, not {expected}.",
            "Check the mirror. Change the pin only if you know why the file changed.",
        )


def download(store: Store, url: str, name: str, expected: str | None, algorithm: str = "sha256") -> Path:
    """Fetch `url` into the store. With a hash, an earlier run's partial file is resumed."""
    from ortbuild.inputs.transfer import transfer  # httpx is slow to import, and a warm build does without it

    key = fingerprint(expected or url)
    partial = store.area("partial") / key
    with store.lock(f"download-{key}"):
        if expected and algorithm == "sha256" and (stored := store.blob(expected)):
            return stored
        if not expected:
            partial.unlink(missing_ok=True)
        log.info("Downloading %s", name)
        resumed = transfer(url, name, partial)
        if expected and resumed and file_hash(partial, algorithm) != expected:
            partial.unlink()  # the first part may have been of another file
            transfer(url, name, partial)
        if expected and (actual := file_hash(partial, algorithm)) != expected:
            partial.unlink()
            raise WrongHash(name, algorithm, expected, actual)
        return store.adopt(partial)
