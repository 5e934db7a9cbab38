"""Images: pinned by digest and pulled, or built from a folder and tagged by the hash of their inputs."""

import configparser
import importlib.util
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ortbuild.errors import BadInput, BuildFailed, MissingPrerequisiteError
from ortbuild.files import file_hash, files_under
from ortbuild.inputs import lock_keys
from ortbuild.inputs.engine import Engine, architecture_name, asking
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.image_files import alias_of, load_image, save_image
from ortbuild.progress import log
from ortbuild.recipe.image import BUILDERS, REFERENCE, Image
from ortbuild.store import fingerprint


@dataclass(frozen=True)
class ReadyImage:
    """One that the engine has."""

    name: str
    id: str
    variables: dict[str, str]


def fetch_image(fetcher: Fetcher, engine: Engine, image: Image) -> ReadyImage:
    if isinstance(image.name, Path):
        return _built(fetcher, engine, image, image.name)
    return _pulled(fetcher, engine, image.name)


def _pulled(fetcher: Fetcher, engine: Engine, written: str) -> ReadyImage:
    if not (reference := REFERENCE.fullmatch(_manylinux_pins(engine.arch).get(written, written))):
        raise BadInput(f"`{written}` is not an image's name.", "Correct `image`, or the Dockerfile's BASE.")
    name, tag = reference["name"], reference["tag"] or "latest"
    label = lock_keys.image(written, engine.arch if written != reference[0] else None)
    if reference["digest"] and written == reference[0]:
        pin = fetcher.note(label, Pin(name=name, sha256=reference["digest"]))
    elif fetcher.lock_required and label not in fetcher.locked:
        raise BadInput(f"The image {written} is not pinned.", "Run `ortbuild lock` where a container engine answers.")
    elif label in fetcher.locked or fetcher.refresh or reference["digest"]:
        (pin,) = fetcher.pins(label, None, lambda: [_pin(engine, name, tag, reference["digest"])])
    else:
        pin = Pin(name=name, version=tag)
    wanted = f"{pin.name}@sha256:{pin.sha256}" if pin.sha256 else f"{name}:{tag}"

    def pull() -> None:
        log.info("Pulling %s", wanted)
        with asking(f"pull {wanted}", "Check the name, and `docker login` for that registry."):
            _follow(engine.client.api.pull(wanted, stream=True, decode=True), f"Pulling {wanted}")

    return _provided(fetcher, engine, wanted, pull)


def _provided(fetcher: Fetcher, engine: Engine, name: str, make: Callable[[], None]) -> ReadyImage:
    """The engine's; else, with no network, the store's; else a new one."""
    if not _inspect(engine, name):
        if fetcher.offline and (_inspect(engine, alias_of(name)) or load_image(fetcher.store, engine, name)):
            return _ready(engine, alias_of(name))
        fetcher.require_network(f"The image {name}")
        make()
    image = _ready(engine, name)
    if fetcher.stores_images:
        save_image(fetcher.store, engine, name, image.id)
    return image


def _pin(engine: Engine, name: str, tag: str, digest: str | None) -> Pin:
    """The registry's digest, which names the image for every architecture."""
    fix = "Check the name and `docker login`. An image that was made here gets a digest when it is pushed."
    with asking(f"get the digest of {name}:{tag}", fix):
        digest = digest or engine.client.images.get_registry_data(f"{name}:{tag}").id.removeprefix("sha256:")
    return Pin(name=name, version=tag, sha256=digest)


def _manylinux_pins(arch: str) -> dict[str, str]:
    package: Any = importlib.util.find_spec("cibuildwheel")
    pins = configparser.ConfigParser(inline_comment_prefixes="#")
    pins.read(Path(package.origin).parent / "resources" / "pinned_docker_images.cfg")
    return dict(pins[arch]) if arch in pins else {}


def base_of(image: Image) -> str | None:
    """The image that a builder starts from. None for a finished image."""
    if not isinstance(image.name, Path):
        return None
    dockerfile = image.name / "Dockerfile"
    text = dockerfile.read_text(encoding="utf-8-sig")
    if not (declared := re.search(r"""^ARG\s+BASE(?:=["']?([^\s"']*)["']?)?\s*$""", text, re.MULTILINE)):
        fix = "Start it with `ARG BASE=IMAGE` and `FROM ${BASE}`, so that the lock can pin that image."
        raise BadInput(f"{dockerfile} does not take its base as an argument.", fix)
    if not (written := image.base or declared[1]):
        raise BadInput(f"{dockerfile} has no default for BASE.", "Set `image.base`.")
    return written


def _built(fetcher: Fetcher, engine: Engine, image: Image, folder: Path) -> ReadyImage:
    dockerfile = folder / "Dockerfile"
    base = _pulled(fetcher, engine, str(base_of(image)))
    # The shipped builders share the scripts beside their folders.
    context = BUILDERS if folder.parent == BUILDERS.resolve() else folder
    files = {*files_under(folder), *context.iterdir()}
    hashes = {file.relative_to(context.resolve()).as_posix(): file_hash(file) for file in files if file.is_file()}
    tag = (
        f"ortbuild/{re.sub('[^a-z0-9]', '', folder.name.lower()) or 'image'}:{fingerprint(base.id, hashes, image.args)}"
    )

    def build() -> None:
        log.info("Building the image %s", tag)
        with asking(f"build {dockerfile}"):
            events = engine.client.api.build(
                str(context),
                tag,
                dockerfile=dockerfile.relative_to(context.resolve()).as_posix(),
                buildargs=image.args | {"BASE": base.name},
                network_mode="host",  # an engine need not have a bridge
                forcerm=True,
                rm=True,
                decode=True,
            )
            _follow(events, f"Building {dockerfile}")

    with fetcher.store.lock(f"image-{fingerprint(tag)}"):
        return _provided(fetcher, engine, tag, build)


def _follow(events: Any, what: str) -> None:
    """The SDK yields errors instead of raising them."""
    tail: deque[str] = deque(maxlen=10)
    for event in events:
        for line in filter(None, (event.get("stream") or event.get("status") or "").splitlines()):
            tail.append(line)
            log.info("%s", line, extra={"transient": True})
        if "error" in event:
            raise BuildFailed("\n".join([f"{what} failed:", *tail, event["error"]]), "Correct that, and run again.")


def _inspect(engine: Engine, name: str) -> dict[str, Any] | None:
    from docker.errors import NotFound

    with asking(f"inspect the image {name}"):
        try:
            return dict(engine.client.api.inspect_image(name))
        except NotFound:
            return None


def _ready(engine: Engine, name: str) -> ReadyImage:
    facts = _inspect(engine, name) or {}
    if (arch := architecture_name(facts["Architecture"])) != engine.arch:
        message = f"The image {name} is for {arch}, and compiling in an emulated container would take days."
        raise MissingPrerequisiteError(
            message, f"Build on an {arch} machine, or cross-compile with `image: arm-cross`."
        )
    variables = dict(entry.partition("=")[::2] for entry in (facts.get("Config") or {}).get("Env") or ())
    return ReadyImage(name, facts["Id"], variables)
