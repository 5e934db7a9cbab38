"""The container image that a recipe builds in."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from ortbuild.catalog import SHIPPED
from ortbuild.recipe import fields
from ortbuild.yamlfile import Strict

BUILDERS = SHIPPED.parent / "docker"
_NAME = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
REFERENCE = re.compile(
    rf"(?P<name>(?:[\w.-]+(?::\d+)?/)?{_NAME}(?:/{_NAME})*)(?::(?P<tag>\w[\w.-]*))?(?:@sha256:(?P<digest>[0-9a-f]{{64}}))?"
)
_EXPECTED = "an image such as debian:12 or NAME@sha256:DIGEST"


def shipped_builders() -> list[str]:
    return sorted(file.parent.name for file in BUILDERS.glob("*/Dockerfile"))


def _folder_or_reference(value: object) -> Path | str:
    """A folder beside the recipe comes first, then a shipped one."""
    text = str(value).strip()
    written = text.replace("\\", "/").removesuffix("Dockerfile").rstrip("/")
    for folder in (fields.folder_of(value) / written, BUILDERS / written.removeprefix("docker/")):
        if (folder / "Dockerfile").is_file():
            return folder.resolve()
    if not (isinstance(value, str) and REFERENCE.fullmatch(text)) or text.startswith(("docker/", ".")):
        shipped = ", ".join(shipped_builders())
        raise ValueError(f"expected {_EXPECTED}, a folder with a Dockerfile, or one of {shipped}; not {text!r}.")
    return text


class Image(Strict):
    """Where to build. A name alone stands for `name`."""

    name: Annotated[Path | str, BeforeValidator(_folder_or_reference)]
    """An image, one of cibuildwheel's such as `manylinux_2_28`, a shipped builder, or a folder with a Dockerfile."""
    base: Annotated[str, fields.matching(REFERENCE.pattern, _EXPECTED)] | None = None
    """For a builder or a folder: the image that it starts from, passed as the build argument BASE."""
    args: dict[Annotated[str, fields.matching(r"[A-Za-z_]\w*", "a build argument's name")], str] = {}
    """For a builder or a folder: its other build arguments."""
    cibuildwheel: bool | None = None
    """Let cibuildwheel drive the compile. Default: for several Python versions in a manylinux image."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.base or self.args) and not isinstance(self.name, Path):
            raise ValueError(f"`base` and `args` are for an image that is built, and {self.name} is a finished one.")
        return self
