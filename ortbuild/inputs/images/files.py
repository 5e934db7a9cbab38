"""Saves images as files in the store, so that a copy of the store can serve an engine that has no network."""

from ortbuild.inputs.images.engine import Engine, engine_errors
from ortbuild.progress import log
from ortbuild.store import Store, fingerprint
from ortbuild.store.record import Record


def alias_of(name: str) -> str:
    """Return the tag for an image that is loaded from the store. Only a pulled image can be named by its digest."""
    return f"ortbuild/stored:{fingerprint(name)}"


def save_image(store: Store, engine: Engine, name: str, image_id: str) -> None:
    saved_id, sha256 = _record_of(store, name).read() or ("", "")
    if saved_id == image_id and store.blob(sha256):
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
    image_id, sha256 = _record_of(store, name).read() or ("", "")
    archive = store.blob(sha256)
    if not archive:
        return False

    log.info("Loading the image %s from the store", name)
    with archive.open("rb") as stream, engine_errors(f"load the image {name}"):
        engine.client.images.load(stream)
        engine.client.api.tag(image_id, alias_of(name))
    return True


def _record_of(store: Store, name: str) -> Record[tuple[str, str]]:
    """Return the record of a saved image's id and the SHA-256 of its archive."""
    return store.record("image", name, tuple[str, str])
