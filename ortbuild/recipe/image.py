"""The keys under `image`, which name the container image that a recipe builds in."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, model_validator
from typing_extensions import Self

from ortbuild.catalog import SHIPPED
from ortbuild.recipe import fields, paths
from ortbuild.yamlfile import StrictModel

BUILDERS = SHIPPED.parent / "docker"
"""The shipped builder images. Each is a folder with a Dockerfile."""

_REGISTRY = r"[\w.-]+(?::\d+)?"
_NAME_PART = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
REFERENCE = re.compile(
    rf"(?P<name>(?:{_REGISTRY}/)?{_NAME_PART}(?:/{_NAME_PART})*)"
    r"(?::(?P<tag>\w[\w.-]*))?"
    r"(?:@sha256:(?P<digest>[0-9a-f]{64}))?"
)
"""An image reference: `[REGISTRY/]NAME[:TAG][@sha256:DIGEST]`."""
_EXPECTED_REFERENCE = "an image such as debian:12 or NAME@sha256:DIGEST"


def shipped_builders() -> list[str]:
    return sorted(dockerfile.parent.name for dockerfile in BUILDERS.glob("*/Dockerfile"))


def _parse_image_name(value: object) -> Path | str:
    """Return a folder that has a Dockerfile, beside the recipe or else shipped. Failing that, return a reference."""
    text = str(value).strip()
    name = text.replace("\\", "/").removesuffix("Dockerfile").rstrip("/")  # it may name the Dockerfile itself
    for folder in (paths.folder_of(value) / name, BUILDERS / name.removeprefix("docker/")):
        if (folder / "Dockerfile").is_file():
            return folder.resolve()

    looks_like_a_folder = text.startswith(("docker/", "."))
    if isinstance(value, str) and REFERENCE.fullmatch(text) and not looks_like_a_folder:
        return text

    shipped = ", ".join(shipped_builders())
    raise ValueError(f"expected {_EXPECTED_REFERENCE}, a folder with a Dockerfile, or one of {shipped}; not {text!r}.")


_Reference = Annotated[str, fields.matching(REFERENCE.pattern, _EXPECTED_REFERENCE)]
_BuildArgumentName = Annotated[str, fields.matching(r"[A-Za-z_]\w*", "a build argument's name")]


class Image(StrictModel):
    """The container image to build in. A bare name is short for `name`."""

    name: Annotated[Path | str, BeforeValidator(_parse_image_name)]
    """An image, one of cibuildwheel's such as `manylinux_2_28`, a shipped builder, or a folder with a Dockerfile."""
    base: _Reference | None = None
    """For a builder or a folder: the image that it starts from, passed as the build argument BASE."""
    args: dict[_BuildArgumentName, str] = {}
    """For a builder or a folder: its other build arguments."""
    cibuildwheel: bool | None = None
    """Let cibuildwheel drive the compile. Default: only for several Python versions in a manylinux image."""

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        has_dockerfile = isinstance(self.name, Path)
        if (self.base or self.args) and not has_dockerfile:
            raise ValueError(f"`base` and `args` are for an image that is built, and {self.name} is a finished one.")
        return self
