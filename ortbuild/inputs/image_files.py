"""Images as files in the store, so that a copy of it serves an engine that has no network."""

import json
from pathlib import Path

from ortbuild.files import read_json, write_atomically
from ortbuild.inputs.engine import Engine, asking
from ortbuild.progress import log
from ortbuild.store import Store, fingerprint


def alias_of(name: str) -> str:
    """What a loaded image is called: only a pull gives it its digest."""
    return f"ortbuild/stored:{fingerprint(name)}"


def save_image(store: Store, engine: Engine, name: str, image_id: str) -> None:
    stored_id, file = _stored(store, name)
    if file and stored_id == image_id:
        return
    log.info("Storing the image %s", name)
    with store.scratch() as scratch, asking(f"export the image {name}"):
        with (scratch / "image.tar").open("wb") as sink:
            sink.writelines(engine.client.api.get_image(image_id))
        write_atomically(_note(store, name), json.dumps([image_id, store.adopt(scratch / "image.tar").name]))


def load_image(store: Store, engine: Engine, name: str) -> bool:
    """Under its alias. False if the store does not have it."""
    image_id, file = _stored(store, name)
    if not file:
        return False
    log.info("Loading the image %s from the store", name)
    with file.open("rb") as source, asking(f"load the image {name}"):
        engine.client.images.load(source)
        engine.client.api.tag(image_id, alias_of(name))
    return True


def _note(store: Store, name: str) -> Path:
    return store.area("resolved") / f"image-{fingerprint(name)}.json"


def _stored(store: Store, name: str) -> tuple[str, Path | None]:
    image_id, sha256 = read_json(_note(store, name), ["", ""])
    return image_id, store.blob(sha256) if sha256 else None
