"""A recipe's image: either pinned by digest and pulled, or built from a folder and tagged by the hash of its inputs."""

import configparser
import importlib.util
import re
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


def fetch_image(fetcher: Fetcher, engine: Engine, image: Image) -> LocalImage:
    if isinstance(image.name, Path):
        return _build_image(fetcher, engine, image, folder=image.name)
    return _pull_image(fetcher, engine, image.name)


def _pull_image(fetcher: Fetcher, engine: Engine, written_name: str) -> LocalImage:
    full_name = _name_to_pull(fetcher, engine, written_name)

    def pull() -> None:
        log.info("Pulling %s", full_name)
        with engine_errors(f"pull {full_name}", "Check the name, and `docker login` for that registry."):
            events = engine.client.api.pull(full_name, stream=True, decode=True)
            follow_progress(events, f"Pulling {full_name}")

    return ensure_image(fetcher, engine, full_name, pull)


def _name_to_pull(fetcher: Fetcher, engine: Engine, written_name: str) -> str:
    """Return the image's name with its digest, or with its tag if it is not pinned."""
    full_name = written_name
    if _SHORT_NAME.fullmatch(written_name):
        full_name = _cibuildwheel_images(written_name, engine.arch).get(written_name, written_name)
    reference = REFERENCE.fullmatch(full_name)
    if not reference:
        raise BadInput(f"`{written_name}` is not an image's name.", "Correct `image`, or the Dockerfile's BASE.")
    name, digest = reference["name"], reference["digest"]
    tag = reference["tag"] or "latest"

    is_alias = full_name != written_name  # a short name means another image on each architecture
    lock_key = lock_keys.image(written_name, engine.arch if is_alias else None)
    if digest and not is_alias:
        fetcher.record_pin(lock_key, Pin(name=name, sha256=digest))
        return f"{name}@sha256:{digest}"

    is_locked = fetcher.entry(lock_key) is not None
    if fetcher.lock_required and not is_locked:
        raise BadInput(
            f"The image {written_name} is not pinned.",
            "Run `ortbuild lock` where a container engine answers.",
        )

    def resolve() -> list[Pin]:
        return [Pin(name=name, version=tag, sha256=digest or _registry_digest(engine, f"{name}:{tag}"))]

    if is_locked or fetcher.refresh or digest:
        (pin,) = fetcher.pins(lock_key, request=None, resolve=resolve)
        if pin.sha256:
            return f"{pin.name}@sha256:{pin.sha256}"
    return f"{name}:{tag}"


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
    return dict(images[arch]) if arch in images else {}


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

    files = {*files_under(folder), *context.iterdir()}
    hashes = {file.relative_to(context.resolve()).as_posix(): file_hash(file) for file in files if file.is_file()}
    inputs_hash = fingerprint(base.id, hashes, image.args)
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
