"""Gets an image into the engine, and checks that the engine can run it."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ortbuild.errors import BuildFailed, MissingPrerequisiteError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.images.engine import Engine, architecture_name, engine_errors
from ortbuild.inputs.images.files import alias_of, load_image, save_image
from ortbuild.progress import log

_LINES_IN_ERROR = 10


@dataclass(frozen=True)
class LocalImage:
    """An image that the engine has."""

    name: str
    id: str
    variables: dict[str, str]
    """The environment variables that the image sets."""


def ensure_image(fetcher: Fetcher, engine: Engine, name: str, pull_or_build: Callable[[], None]) -> LocalImage:
    """Return the engine's image of this name. If it has none, call `pull_or_build`; offline, use the store's copy."""
    if not _inspect(engine, name):
        alias = alias_of(name)  # an earlier run may have loaded the store's copy
        if fetcher.offline and (_inspect(engine, alias) or load_image(fetcher.store, engine, name)):
            return _describe(engine, alias)
        fetcher.require_network(f"The image {name}")
        pull_or_build()

    image = _describe(engine, name)
    if fetcher.stores_images:
        save_image(fetcher.store, engine, name, image.id)
    return image


def follow_progress(events: Iterable[dict[str, Any]], activity: str) -> None:
    """Log the progress of a pull or a build, and raise if it fails: the SDK yields errors instead of raising them."""
    recent_lines: deque[str] = deque(maxlen=_LINES_IN_ERROR)
    for event in events:
        text = event.get("stream") or event.get("status") or ""  # a build has the first, and a pull the second
        for line in filter(None, text.splitlines()):
            recent_lines.append(line)
            log.info("%s", line, extra={"transient": True})

        if "error" in event:
            message = "\n".join([f"{activity} failed:", *recent_lines, event["error"]])
            raise BuildFailed(message, "Correct that, and run again.")


def _inspect(engine: Engine, name: str) -> dict[str, Any] | None:
    """Return what `docker image inspect` reports, or None if the engine has no such image."""
    from docker.errors import NotFound

    with engine_errors(f"inspect the image {name}"):
        try:
            return dict(engine.client.api.inspect_image(name))
        except NotFound:
            return None


def _describe(engine: Engine, name: str) -> LocalImage:
    """Describe an image that the engine has. Refuse one that is for another architecture."""
    details = _inspect(engine, name) or {}
    arch = architecture_name(details["Architecture"])
    if arch != engine.arch:
        raise MissingPrerequisiteError(
            f"The image {name} is for {arch}, and compiling in an emulated container would take days.",
            f"Build on an {arch} machine, or cross-compile with `image: arm-cross`.",
        )

    config = details.get("Config") or {}
    variables = {}
    for assignment in config.get("Env") or []:
        variable, _, value = assignment.partition("=")
        variables[variable] = value
    return LocalImage(name, details["Id"], variables)
