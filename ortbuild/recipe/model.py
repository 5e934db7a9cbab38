"""The recipe's keys. Their docstrings are the JSON Schema's descriptions."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr

from ortbuild import yamlfile
from ortbuild.catalog import SHIPPED
from ortbuild.recipe import fields
from ortbuild.recipe.bundle import Bundle
from ortbuild.recipe.fields import matching
from ortbuild.recipe.image import Image
from ortbuild.recipe.origins import KeyOrigins
from ortbuild.recipe.proof import SessionSettings, VerifySettings
from ortbuild.recipe.runtime import Runtime
from ortbuild.targets import Target, TargetSettings
from ortbuild.targets.profile import PythonVersion
from ortbuild.yamlfile import Lowered, Many, Strict

_WORDS = r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*"
_WORDS_TEXT = "ASCII letters and digits, joined by `.`, `_` or `-`"


class WheelSettings(Strict):
    """The identity of the wheel."""

    name: Annotated[str, matching(_WORDS, _WORDS_TEXT)] | None = None
    """A new distribution name. The import name stays `onnxruntime`."""
    local_version: Annotated[str, matching(_WORDS, _WORDS_TEXT)] | None = None
    """What follows `+` in the version. Default: the recipe's name."""


class Recipe(Strict):
    """What to build, for which machines, and what must run there."""

    format_version: Annotated[Literal[1], BeforeValidator(fields.format_version)] = 1
    """The format of this file."""
    description: str = ""
    """Shown by `ortbuild list` and in the report."""
    extends: str | None = None
    """A recipe to start from: beside this file, or a shipped one."""
    target: Many[TargetSettings] = ()
    """A target's name or file, a mapping with `base` and overrides, or a list. Default: `host`."""
    python: Many[PythonVersion] = ()
    """One wheel is made for each. Default: the target's."""
    providers: Many[fields.ProviderName] = ("cpu",)
    """In order of priority: `cpu`, `cuda`, `tensorrt`, `openvino`, `directml`, `coreml`, `dnnl`."""
    models: fields.Files = ()
    """The .onnx files that must run; `*` and `**` match. Default: a small generated Conv model."""
    runtime: Runtime
    """A published wheel to start from, or source code to compile."""
    outputs: Many[Annotated[Literal["wheel", "sdk"], Lowered]] = ("wheel",)
    """`wheel`, and from source also `sdk`: headers, libraries and a CMake config. May be empty beside a `bundle`."""
    custom_ops: fields.Files = ()
    """Operator libraries to ship, and to register for the proof."""
    lib_paths: Many[fields.FileOrFolder] = ()
    """Folders or wheels from which repair may take libraries that the target lacks."""
    gpu_libraries: Annotated[Literal["system", "bundled"], Lowered] = "system"
    """Whether the target provides CUDA's libraries or the artifact carries them."""
    provider_options: dict[fields.ProviderName, dict[str, str]] = {}
    """Options for each provider, used for the proof."""
    session_options: SessionSettings = Field(default_factory=SessionSettings)
    """Session options, used for the proof."""
    image: Image | None = None
    """A container image to build in: its name, or a mapping."""
    strip: bool = True
    """Remove symbols from Linux binaries where that is safe."""
    debug_symbols: bool = False
    """For a source build: keep the libraries as they were before stripping, in an archive beside the output."""
    exclude_modules: Many[fields.ModuleName] = ()
    """Python modules to leave out of the wheel and the bundle."""
    wheel: WheelSettings = Field(default_factory=WheelSettings)
    """The wheel's name and version."""
    bundle: Bundle | None = None
    """Also make an app."""
    verify: VerifySettings = Field(default_factory=VerifySettings)
    """Settings of the proof."""

    _files: tuple[Path, ...] = PrivateAttr()
    _document: yamlfile.Document = PrivateAttr()
    _targets: tuple[Target, ...] = PrivateAttr()

    def loaded_from(self, files: Sequence[Path], document: yamlfile.Document, targets: tuple[Target, ...]) -> Self:
        self._files, self._document, self._targets = tuple(files), document, targets
        return self

    @property
    def file(self) -> Path:
        return self._files[0]

    @property
    def read_files(self) -> tuple[Path, ...]:
        """Its own file, those that it extends, and its targets' files."""
        return self._files

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def label(self) -> str:
        """The name in the characters that a local version allows."""
        plain = unicodedata.normalize("NFKD", self.name).encode("ascii", "ignore").decode()
        return ".".join(re.findall(r"[a-z0-9]+", plain.lower())) or "custom"

    @property
    def targets(self) -> tuple[Target, ...]:
        return self._targets

    @property
    def lock_path(self) -> Path:
        is_shipped = self.file.resolve().parent == SHIPPED and Path("recipes").resolve() != SHIPPED
        return Path(f"{self.name}.lock") if is_shipped else self.file.with_suffix(".lock")

    def local_paths(self) -> list[Path]:
        """Every file and folder that the recipe names outside `bundle`."""
        return list(dict.fromkeys(paths_in([self.model_dump(exclude={"bundle"}), self.runtime.local_wheel])))

    @property
    def origins(self) -> KeyOrigins:
        return KeyOrigins(self._document, str(self.file))

    def where(self, *keys: str | int) -> str:
        """`file:line` of a key, for messages."""
        return yamlfile.origin_of(self._document, keys, str(self.file))


def paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from paths_in(item)
