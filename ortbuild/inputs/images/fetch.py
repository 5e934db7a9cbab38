"""A recipe's image: either pinned by digest and pulled, or built from a folder and tagged by the hash of its inputs."""

import configparser
import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.files import file_hash, files_under
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.images.engine import Engine, engine_errors
from ortbuild.inputs.images.local import LocalImage, ensure_image, follow_progress
from ortbuild.progress import log
from ortbuild.recipe.image import BUILDERS, REFERENCE, Image
from ortbuild.store import fingerprint

_SHORT_NAME = re.compile(r"(many|musl)linux[\d_]+")
_BASE_ARGUMENT = re.compile(r"""^ARG\s+BASE(?:=["']?(?P<default>[^\s"']*)["']?)?\s*$""", re.MULTILINE)


@dataclass(frozen=True)
class _Reference:
    """The parts of `NAME:TAG@sha256:DIGEST`."""

    name: str
    tag: str
    digest: str | None
    is_alias: bool
    """Whether the recipe wrote one of cibuildwheel's short names, which mean another image on each architecture."""


def fetch_image(fetcher: Fetcher, engine: Engine, image: Image) -> LocalImage:
    if isinstance(image.name, Path):
        return _build_image(fetcher, engine, image, folder=image.name)
    return _pull_image(fetcher, engine, image.name)


def _pull_image(fetcher: Fetcher, engine: Engine, written_name: str) -> LocalImage:
    reference = _parse_reference(written_name, engine.arch)
    pin = _choose_pin(fetcher, engine, written_name, reference)
    full_name = f"{pin.name}@sha256:{pin.sha256}" if pin.sha256 else f"{reference.name}:{reference.tag}"

    def pull() -> None:
        log.info("Pulling %s", full_name)
        with engine_errors(f"pull {full_name}", "Check the name, and `docker login` for that registry."):
            events = engine.client.api.pull(full_name, stream=True, decode=True)
            follow_progress(events, f"Pulling {full_name}")

    return ensure_image(fetcher, engine, full_name, pull)


def _parse_reference(written_name: str, arch: str) -> _Reference:
    full_name = written_name
    if _SHORT_NAME.fullmatch(written_name):
        full_name = _cibuildwheel_images(written_name, arch).get(written_name, written_name)
    match = REFERENCE.fullmatch(full_name)
    if not match:
        raise BadInput(f"`{written_name}` is not an image's name.", "Correct `image`, or the Dockerfile's BASE.")
    return _Reference(
        name=match["name"],
        tag=match["tag"] or "latest",
        digest=match["digest"],
        is_alias=full_name != written_name,
    )


def _cibuildwheel_images(short_name: str, arch: str) -> dict[str, str]:
    """Return the images that cibuildwheel pins for an architecture, by short names such as `manylinux_2_28`."""
    package: Any = importlib.util.find_spec("cibuildwheel")
    if package is None:
        raise MissingPrerequisiteError(
            f"The short name {short_name} is cibuildwheel's, which needs Python 3.11 or later.",
            f"Install ortbuild with such a Python, or write the full name: quay.io/pypa/{short_name}_{arch}.",
        )
    images = configparser.ConfigParser(inline_comment_prefixes="#")
    images.read(Path(package.origin).parent / "resources" / "pinned_docker_images.cfg")
    if arch not in images:
        return {}
    return dict(images[arch])


def _choose_pin(fetcher: Fetcher, engine: Engine, written_name: str, reference: _Reference) -> Pin:
    """Return the pin of the image to use. It has no digest if the image is only known by its tag."""
    lock_key = lock_keys.image(written_name, engine.arch if reference.is_alias else None)
    if reference.digest and not reference.is_alias:
        return fetcher.record_pin(lock_key, Pin(name=reference.name, sha256=reference.digest))

    is_locked = fetcher.entry(lock_key) is not None
    if fetcher.lock_required and not is_locked:
        raise BadInput(
            f"The image {written_name} is not pinned.",
            "Run `ortbuild lock` where a container engine answers.",
        )

    def resolve() -> list[Pin]:
        digest = reference.digest
        if not digest:
            digest = _registry_digest(engine, f"{reference.name}:{reference.tag}")
        return [Pin(name=reference.name, version=reference.tag, sha256=digest)]

    if is_locked or fetcher.refresh or reference.digest:
        (pin,) = fetcher.pins(lock_key, request=None, resolve=resolve)
        return pin
    return Pin(name=reference.name, version=reference.tag)


def _registry_digest(engine: Engine, tagged_name: str) -> str:
    """Return the registry's digest for a tag. It names the image for every architecture."""
    fix = "Check the name and `docker login`. An image that was made here gets a digest when it is pushed."
    with engine_errors(f"get the digest of {tagged_name}", fix):
        registry_data = engine.client.images.get_registry_data(tagged_name)
    return str(registry_data.id).removeprefix("sha256:")


def base_of(image: Image) -> str | None:
    """Return the image that a Dockerfile starts from, or None if `image` is pulled and not built."""
    if not isinstance(image.name, Path):
        return None

    dockerfile = image.name / "Dockerfile"
    base_argument = _BASE_ARGUMENT.search(dockerfile.read_text(encoding="utf-8-sig"))
    if not base_argument:
        raise BadInput(
            f"{dockerfile} does not take its base as an argument.",
            "Start it with `ARG BASE=IMAGE` and `FROM ${BASE}`, so that the lock can pin that image.",
        )

    if image.base:
        return image.base
    if not base_argument["default"]:
        raise BadInput(f"{dockerfile} has no default for BASE.", "Set `image.base`.")
    return base_argument["default"]


def _build_image(fetcher: Fetcher, engine: Engine, image: Image, folder: Path) -> LocalImage:
    base = _pull_image(fetcher, engine, str(base_of(image)))
    dockerfile = folder / "Dockerfile"

    # The shipped builders share the scripts that lie beside their folders.
    is_shipped = folder.parent == BUILDERS.resolve()
    context = BUILDERS if is_shipped else folder

    inputs_hash = fingerprint(base.id, _context_hashes(folder, context), image.args)
    repository = re.sub("[^a-z0-9]", "", folder.name.lower()) or "image"
    tag = f"ortbuild/{repository}:{inputs_hash}"

    def build() -> None:
        log.info("Building the image %s", tag)
        with engine_errors(f"build {dockerfile}"):
            events = engine.client.api.build(
                str(context),
                tag,
                dockerfile=dockerfile.relative_to(context.resolve()).as_posix(),
                buildargs=image.args | {"BASE": base.name},
                network_mode="host",  # an engine may have no bridge network
                forcerm=True,
                rm=True,
                decode=True,
            )
            follow_progress(events, f"Building {dockerfile}")

    with fetcher.store.lock(f"image-{fingerprint(tag)}"):
        return ensure_image(fetcher, engine, tag, build)


def _context_hashes(folder: Path, context: Path) -> dict[str, str]:
    """Return the hash of each file in the Dockerfile's folder or at the top of the build context."""
    hashes = {}
    for file in {*files_under(folder), *context.iterdir()}:
        if file.is_file():
            name = file.relative_to(context.resolve()).as_posix()
            hashes[name] = file_hash(file)
    return hashes
