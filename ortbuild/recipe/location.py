"""A location: where a tree of files comes from."""

from typing import Annotated, ClassVar, Self

from pydantic import model_validator

from ortbuild.recipe import fields
from ortbuild.recipe.fields import matching
from ortbuild.yamlfile import Strict

LOCATION_KINDS = ("git", "path", "url", "debian", "pypi")


class Location(Strict):
    """Where a tree of files comes from: `git`, `path`, `url`, `debian` or `pypi`."""

    _may_be_implied: ClassVar[bool] = False

    git: Annotated[str, matching(r"[^-].*", "a repository's address")] | None = None
    """A git repository; needs `ref`. Submodules are not fetched."""
    ref: Annotated[str, matching(r"\w[\w./+@-]*", "a tag, branch or full commit")] | None = None
    """A tag, branch or full commit."""
    path: fields.FileOrFolder | None = None
    """A local folder or archive. It is never modified."""
    url: Annotated[str, matching(r"(https?|file)://\S+", "an http, https or file address")] | None = None
    """An archive's address; needs `sha256`."""
    debian: fields.InnerPath | None = None
    """A source archive or .deb, by its path in a Debian mirror's pool; needs `sha256`."""
    pypi: fields.PackageRequirement | None = None
    """A wheel on the package index, as `name==version`; needs `sha256`."""
    sha256: fields.Sha256 | None = None
    """The archive's SHA-256."""
    subdir: fields.InnerPath | None = None
    """The folder to use inside it. An archive's single top folder is skipped."""
    overlay: fields.FileOrFolder | None = None
    """For a source tree or a dependency: a local folder whose files are laid over it."""

    @property
    def kind(self) -> str | None:
        return next((kind for kind in LOCATION_KINDS if getattr(self, kind)), None)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        given = [kind for kind in LOCATION_KINDS if getattr(self, kind)]
        if len(given) > 1 or not (given or self._may_be_implied):
            raise ValueError(f"give exactly one of {', '.join(LOCATION_KINDS)}.")
        if bool(self.git) != bool(self.ref):
            raise ValueError("`git` and `ref` go together. Give both.")
        if self.kind in ("url", "debian", "pypi") and not self.sha256:
            raise ValueError(f"`{self.kind}` needs a `sha256`. `sha256sum FILE` prints it.")
        if self.sha256 and not (self.url or self.debian or self.pypi or (self.path and self.path.is_file())):
            raise ValueError("`sha256` applies to an archive only. Remove it.")
        if self.overlay and not self.overlay.is_dir():
            raise ValueError(f"`overlay` must be a folder, and {self.overlay} is a file.")
        return self
