"""Saves images as files in the store, so that a copy of the store can serve an engine that has no network."""

from pathlib import Path
from typing import NamedTuple

from ortbuild.inputs.images.engine import Engine, engine_errors
from ortbuild.progress import log
from ortbuild.store import Store, fingerprint
from ortbuild.store.record import Record


class _SavedImage(NamedTuple):
    id: str
    archive: Path


def alias_of(name: str) -> str:
    """Return the tag for an image that is loaded from the store. Only a pulled image can be named by its digest."""
    return f"ortbuild/stored:{fingerprint(name)}"


def save_image(store: Store, engine: Engine, name: str, image_id: str) -> None:
    saved = _find_saved_image(store, name)
    if saved and saved.id == image_id:
        return

    log.info("Storing the image %s", name)
    with store.scratch() as scratch, engine_errors(f"export the image {name}"):
        archive = scratch / "image.tar"
        with archive.open("wb") as stream:
            stream.writelines(engine.client.api.get_image(image_id))
        sha256 = store.adopt(archive).name
        _record_of(store, name).write((image_id, sha256))


def load_image(store: Store, engine: Engine, name: str) -> bool:
    """Load an image into the engine under its alias. Return False if the store does not have it."""
    saved = _find_saved_image(store, name)
    if not saved:
        return False

    log.info("Loading the image %s from the store", name)
    with saved.archive.open("rb") as stream, engine_errors(f"load the image {name}"):
        engine.client.images.load(stream)
        engine.client.api.tag(saved.id, alias_of(name))
    return True


def _record_of(store: Store, name: str) -> Record[tuple[str, str]]:
    """Return the record of a saved image's id and the SHA-256 of its archive."""
    return store.record("image", name, tuple[str, str])


def _find_saved_image(store: Store, name: str) -> _SavedImage | None:
    image_id, sha256 = _record_of(store, name).read() or ("", "")
    archive = store.blob(sha256) if sha256 else None
    return _SavedImage(image_id, archive) if archive else None
