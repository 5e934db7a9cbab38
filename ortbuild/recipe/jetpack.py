"""The entries of `runtime.source.jetpack`."""

from typing import Annotated, Self

from pydantic import model_validator

from ortbuild.recipe import fields
from ortbuild.recipe.proof import Device
from ortbuild.yamlfile import Strict


class JetPackFiles(Strict):
    """One place with files of JetPack's: `path`, `url` or `device`. A path alone stands for `path`."""

    path: fields.FileOrFolder | None = None
    """A folder, such as a copy of the board's /usr; a folder of .deb files; or one .deb or archive."""
    url: Annotated[str, fields.matching(r"(https?|file)://\S+", "an http, https or file address")] | None = None
    """The address of one of NVIDIA's .deb files; needs `sha256`."""
    sha256: fields.Sha256 | None = None
    """The file's SHA-256."""
    device: Device | None = None
    """A board that has TensorRT's development packages, reached over ssh."""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        places = [place for place in (self.path, self.url, self.device) if place]
        if len(places) != 1:
            raise ValueError("give exactly one of path, url, device.")
        if self.url and not self.sha256:
            raise ValueError("`url` needs a `sha256`. `sha256sum FILE` prints it.")
        is_file = self.url or (self.path and self.path.is_file())
        if self.sha256 and not is_file:
            raise ValueError("`sha256` applies to a file only. Remove it.")
        return self
