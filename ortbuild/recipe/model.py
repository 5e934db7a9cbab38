"""The top-level keys of a recipe.

In this package, the docstring of a key is also its description in the JSON Schema and in the manual.
"""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, PrivateAttr

from ortbuild import yamlfile
from ortbuild.catalog import SHIPPED, is_in_ortbuild_checkout
from ortbuild.recipe import fields, paths
from ortbuild.recipe.bundle import Bundle
from ortbuild.recipe.image import Image
from ortbuild.recipe.origins import KeyOrigins
from ortbuild.recipe.proof import SessionSettings, VerifySettings
from ortbuild.recipe.runtime import Runtime
from ortbuild.recipe.sign import SignSettings
from ortbuild.targets import Target, TargetSettings
from ortbuild.targets.profile import PythonVersion
from ortbuild.yamlfile import Lowered, OneOrMany, StrictModel

_WheelNamePart = Annotated[
    str,
    fields.matching(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", "ASCII letters and digits, joined by `.`, `_` or `-`"),
]

OutputName = Literal["wheel", "sdk", "static-sdk"]
"""Each is a module of `artifacts`."""


class WheelSettings(StrictModel):
    """The name, the version and the contents of the wheel."""

    name: _WheelNamePart | None = None
    """A new distribution name. The import name stays `onnxruntime`."""
    local_version: _WheelNamePart | None = None
    """What follows `+` in the version. Default: the recipe's name."""
    c_library: bool = True
    """False drops the C library, half of an official wheel. Only other packages load it, such as onnxruntime-genai."""


class Loaded(NamedTuple):
    """What only the loader knows of a recipe."""

    files: tuple[Path, ...]
    document: yamlfile.Document
    targets: tuple[Target, ...]
    stated_keys: dict[str, frozenset[str]]
    """By the target's name."""
    settings: tuple[str, ...]


class Recipe(StrictModel):
    """What to build, for which machines, and what must run there."""

    format_version: Annotated[Literal[1], BeforeValidator(fields.format_version)] = 1
    """The format of this file."""
    description: str = ""
    """A line of text, shown by `ortbuild list` and in the report."""
    extends: OneOrMany[str] = ()
    """Recipes to start from: beside this file, or shipped ones. A later one wins."""
    target: OneOrMany[TargetSettings] = ()
    """A target's name or file, a mapping with `base` and overrides, or a list. Default: `host`."""
    python: OneOrMany[PythonVersion] = ()
    """The Python versions. One wheel is made for each. Default: the target's."""
    providers: OneOrMany[fields.ProviderName] = ("cpu",)
    """The providers, in order of priority: `cpu`, `cuda`, `tensorrt`, `openvino`, `directml`, `coreml`, `dnnl`."""
    models: paths.Files = ()
    """The .onnx files that must run; `*` and `**` match. Default: those in the bundle, or a generated Conv model."""
    runtime: Runtime
    """A published wheel or SDK to start from, or source code to compile."""
    outputs: OneOrMany[Annotated[OutputName, Lowered]] = ("wheel",)
    """`wheel`, `sdk` or `static-sdk` (for C and C++), or none beside a `bundle`. `runtime.sdk` implies `sdk`."""
    custom_ops: fields.FilesOrRequirements = ()
    """Operator libraries to ship, and to register for the proof: files, or packages such as onnxruntime-extensions."""
    plugins: OneOrMany[fields.PackageRequirement] = ()
    """Packages of provider plugins, such as onnxruntime-ep-webgpu. They are locked, audited, proven and bundled."""
    lib_paths: OneOrMany[paths.FileOrFolder] = ()
    """Folders or wheels from which repair may take libraries that the target does not have."""
    gpu_libraries: Annotated[Literal["system", "bundled"], Lowered] = "system"
    """Whether the target provides CUDA's libraries or the artifact bundles them."""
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
    exclude_modules: OneOrMany[fields.ModuleName] = ()
    """Python modules to leave out of the wheel and the bundle."""
    wheel: WheelSettings = Field(default_factory=WheelSettings)
    """The wheel's name, version and contents."""
    bundle: Bundle | None = None
    """Also make an app."""
    sign: SignSettings = Field(default_factory=SignSettings)
    """Sign the binaries and the checksums."""
    verify: VerifySettings = Field(default_factory=VerifySettings)
    """The settings of the proof."""

    _loaded: Loaded = PrivateAttr()

    def finish_loading(self, loaded: Loaded) -> None:
        self._loaded = loaded

    def for_target(self, target: Target) -> "Recipe":
        """Return the recipe with the runtime that it pins for this target, if it pins one."""
        for name, wheel in self.runtime.targets.items():
            if name.lower() == target.name.lower():
                only_pip: dict[str, object] = {"pip": wheel, "source": None, "targets": {}, "pythons": {}}
                variant = self.model_copy(update={"runtime": self.runtime.model_copy(update=only_pip)})
                written: Any = self._loaded.document["runtime"]
                document = {**self._loaded.document, "runtime": _as_pip_key(written["targets"], name)}
                variant.finish_loading(self._loaded._replace(document=document))
                return variant
        return self

    @property
    def settings(self) -> tuple[str, ...]:
        """The `--set` values that it was loaded with."""
        return self._loaded.settings

    @property
    def file(self) -> Path:
        return self.read_files[0]

    @property
    def read_files(self) -> tuple[Path, ...]:
        """The recipe's own file, the files that it extends, and the files of its targets."""
        return self._loaded.files

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def label(self) -> str:
        """The recipe's name, reduced to the characters that a wheel's local version allows."""
        decomposed = unicodedata.normalize("NFKD", self.name)  # separates the accents from their letters
        ascii_name = decomposed.encode("ascii", "ignore").decode()
        return ".".join(re.findall(r"[a-z0-9]+", ascii_name.lower())) or "custom"

    @property
    def targets(self) -> tuple[Target, ...]:
        """The entries of `target`, each resolved against its base."""
        return self._loaded.targets

    def stated_keys(self, target: Target) -> frozenset[str]:
        """Return the keys of a target that the recipe or a target's file gives, unlike those that `host` finds out."""
        return self._loaded.stated_keys[target.name]

    @property
    def custom_op_files(self) -> tuple[Path, ...]:
        return tuple(entry for entry in self.custom_ops if isinstance(entry, Path))

    @property
    def custom_op_requirements(self) -> tuple[str, ...]:
        return tuple(entry for entry in self.custom_ops if isinstance(entry, str))

    @property
    def lock_path(self) -> Path:
        """The lock lies beside the recipe. For a shipped recipe, it lies in the working directory."""
        is_shipped = self.file.resolve().parent == SHIPPED
        if is_shipped and not is_in_ortbuild_checkout():
            return Path(f"{self.name}.lock")
        return self.file.with_suffix(".lock")

    def local_paths(self) -> list[Path]:
        """Return every file and folder that the recipe names outside `bundle` and `sign`."""
        wheels = [self.for_target(target).runtime.local_wheel for target in self.targets]
        return list(dict.fromkeys(paths_in([self.model_dump(exclude={"bundle", "sign"}), wheels])))

    @property
    def origins(self) -> KeyOrigins:
        return KeyOrigins(self._loaded.document, str(self.file))

    def where(self, *keys: str | int) -> str:
        """Return the `file:line` of a key, for messages."""
        return yamlfile.origin_of(self._loaded.document, keys, default=str(self.file))


def _as_pip_key(pins: yamlfile.Document, name: str) -> yamlfile.Document:
    """Return a target's pin as the key `pip`, at the pin's own line, so that messages point there."""
    written_key = next(key for key in pins if key == name)
    if isinstance(written_key, yamlfile.Text):
        return {yamlfile.Text.at("pip", written_key.origin, written_key.folder): pins[name]}
    return {"pip": pins[name]}


def paths_in(value: object) -> Iterator[Path]:
    """Yield every Path in a value that is made of dicts, lists and tuples."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict):
        yield from paths_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from paths_in(item)
