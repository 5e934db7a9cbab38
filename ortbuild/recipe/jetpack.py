"""The entries of `runtime.source.jetpack`."""

from pydantic import model_validator
from typing_extensions import Self

from ortbuild.recipe import fields, paths
from ortbuild.recipe.proof import Device
from ortbuild.yamlfile import StrictModel


class JetPackFiles(StrictModel):
    """One place that has files of JetPack: `path`, `url` or `device`. A bare path is short for `path`."""

    path: paths.FileOrFolder | None = None
    """A folder, such as a copy of the board's /usr; a folder of .deb files; or one .deb or archive."""
    url: fields.Url | None = None
    """The address of one of NVIDIA's .deb files; needs `sha256`."""
    sha256: fields.Sha256 | None = None
    """The file's SHA-256."""
    device: Device | None = None
    """A board that has TensorRT's development packages, reached over ssh."""

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_path(cls, value: object) -> object:
        if isinstance(value, str):
            return {"path": value}
        return value

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        places = [place for place in (self.path, self.url, self.device) if place]
        if len(places) != 1:
            raise ValueError("give exactly one of path, url, device.")
        if self.url and not self.sha256:
            raise ValueError("`url` needs a `sha256`. `sha256sum FILE` prints it.")

        is_local_file = self.path is not None and self.path.is_file()
        if self.sha256 and not self.url and not is_local_file:
            raise ValueError("`sha256` applies to a file only. Remove it.")
        return self
