"""The recipe's keys. Their docstrings are the JSON Schema's descriptions."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from ortbuild import yamlfile
from ortbuild.recipe import fields
from ortbuild.recipe.bundle import Bundle
from ortbuild.recipe.fields import any_case, matching
from ortbuild.recipe.image import Image
from ortbuild.recipe.location import LOCATION_KINDS, Location
from ortbuild.recipe.lookup import SHIPPED
from ortbuild.targets import Target, TargetSettings
from ortbuild.targets.profile import PythonVersion
from ortbuild.yamlfile import Lowered, Many, Strict


def _operator_choice(value: object) -> object:
    if isinstance(value, str) and value.strip().lower() in ("all", "models"):
        return value.strip().lower()
    entries = value if isinstance(value, list | tuple) else [value]
    words = [each for each in entries if str(each).strip().lower() == "models"]
    words = [word for word in words if not (fields.folder_of(word) / str(word)).is_file()]
    return (*["models"] * bool(words), *fields.matching_files([each for each in entries if each not in words]))


class Source(Location):
    """Compile ONNX Runtime."""

    _may_be_implied: ClassVar[bool] = True

    version: fields.Release | None = None
    """Alone: upstream's tag. With a location: the version that must be found there."""
    driver: Annotated[Literal["build.sh", "cmake"], Lowered] = "build.sh"
    """`build.sh` (which is build.bat on Windows), or plain `cmake`."""
    config: Annotated[
        Literal["Release", "MinSizeRel", "RelWithDebInfo", "Debug"],
        any_case("Release", "MinSizeRel", "RelWithDebInfo", "Debug"),
    ] = "Release"
    """The CMake build type."""
    operators: Annotated[
        Literal["all", "models"] | tuple[Literal["models"] | Path, ...], BeforeValidator(_operator_choice)
    ] = "all"
    """`all`, `models`, or a list of paths to ORT's operator configs, which may hold the word `models` too."""
    reduce_types: bool = False
    """Also leave out the tensor types that the models and configs do not use."""
    minimal: bool = False
    """ORT's minimal build, which loads only .ort files. For an SDK, which then holds the converted models."""
    accelerate: bool = True
    """False compiles exactly as ORT's own scripts do."""
    generator: Annotated[Literal["Ninja", "Visual Studio 17 2022"], any_case("Ninja", "Visual Studio 17 2022")] = (
        "Ninja"
    )
    """CMake's generator. Visual Studio's needs no developer prompt, and goes without ccache."""
    sdks: Annotated[Literal["installed", "fetched"], Lowered] = "installed"
    """Use the CUDA, cuDNN and OpenVINO of the machine that compiles, or fetch and pin them."""
    dependencies: dict[str, Location] = {}
    """A location for an entry of ORT's cmake/deps.txt, by its name there."""
    patches: fields.Files = ()
    """Patches for ORT's tree, applied in order with `patch -p1`."""
    defines: dict[Annotated[str, matching(r"\w[\w.+-]*(:[A-Z]+)?", "a CMake variable's name")], str] = {}
    """Extra CMake definitions."""
    args: Many[str] = ()
    """Extra build.sh arguments."""

    @property
    def is_reduced(self) -> bool:
        return self.operators != "all"

    @property
    def derives_operators(self) -> bool:
        return self.operators == "models" or "models" in self.operators

    @property
    def operator_configs(self) -> list[Path]:
        return [each for each in self.operators if isinstance(each, Path)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.reduce_types and not self.is_reduced:
            raise ValueError("`reduce_types` needs to know the operators. Add `operators: models`.")
        if not (self.version or self.kind):
            raise ValueError(f"give a `version`, or one of {', '.join(LOCATION_KINDS)}.")
        if self.args and self.driver == "cmake":
            raise ValueError("`args` are for build.sh. With the cmake driver, use `defines`.")
        return self


class Runtime(Strict):
    """Where ONNX Runtime comes from: `pip` or `source`."""

    pip: fields.RequirementOrWheel | None = None
    """A published wheel as a requirement, or the path of a local one."""
    source: Source | None = None

    @property
    def local_wheel(self) -> Path | None:
        return Path(self.pip) if self.pip and self.pip.lower().endswith(".whl") else None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.pip) == bool(self.source):
            raise ValueError("give either `pip` or `source`.")
        return self


_WORDS = r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*"
_WORDS_TEXT = "ASCII letters and digits, joined by `.`, `_` or `-`"


class WheelSettings(Strict):
    """The identity of the wheel."""

    name: Annotated[str, matching(_WORDS, _WORDS_TEXT)] | None = None
    """A new distribution name. The import name stays `onnxruntime`."""
    local_version: Annotated[str, matching(_WORDS, _WORDS_TEXT)] | None = None
    """What follows `+` in the version. Default: the recipe's name."""


Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False)]
DEVICE_PATTERN = r"(ssh://)?\w[\w.@:\[\]%-]*"
Device = Annotated[str, matching(DEVICE_PATTERN, "`user@host` or `ssh://user@host:port`")]


def _per_model(value: object) -> object:
    return value if isinstance(value, dict) else {"*": value}


class VerifySettings(Strict):
    """How the artifact is proven."""

    required: bool = False
    """Fail the build if a proof cannot run."""
    inputs: Annotated[dict[str, fields.Files], BeforeValidator(_per_model)] = {}
    """An .npz for each model: a mapping from the model's file name, or a list in the models' order."""
    rtol: Tolerance = 1e-3
    """Allowed relative difference from the reference."""
    atol: Tolerance = 1e-4
    """Allowed absolute difference from the reference."""
    device: Device | None = None
    """Prove it on this machine, over ssh."""
    min_share: Annotated[float, Field(ge=0, le=1)] = 0
    """The least share of nodes that each provider other than `cpu` must run."""
    reference: fields.PackageRequirement | None = None
    """The runtime to compare with. Default: the official CPU wheel of the same version."""


class SessionSettings(Strict):
    """ONNX Runtime's session options, used for the proof."""

    graph_optimization_level: (
        Annotated[
            Literal["disable_all", "enable_basic", "enable_extended", "enable_all"],
            BeforeValidator(fields.optimization_level),
        ]
        | None
    ) = None
    execution_mode: Annotated[Literal["sequential", "parallel"], BeforeValidator(fields.ort_constant)] | None = None
    intra_op_num_threads: Annotated[int, Field(ge=0)] | None = None
    inter_op_num_threads: Annotated[int, Field(ge=0)] | None = None
    enable_cpu_mem_arena: bool | None = None
    enable_mem_pattern: bool | None = None
    config: dict[str, str] = {}
    """Entries for `add_session_config_entry`."""


class Recipe(Strict):
    """What to build, for which machines, and what must run there."""

    format_version: Annotated[Literal[1], BeforeValidator(fields.format_version)] = 1
    description: str = ""
    extends: str | None = None
    """A recipe to start from: beside this file, or a shipped one."""
    target: Many[TargetSettings] = ()
    """A target's name or file, a mapping with `base` and overrides, or a list. Default: `host`."""
    python: Many[PythonVersion] = ()
    """One wheel is made for each. Default: the target's."""
    providers: Many[fields.ProviderName] = ("cpu",)
    """Execution providers, in order of priority."""
    models: fields.Files = ()
    """The models that must run. Default: a small generated Conv model."""
    runtime: Runtime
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
    image: Image | None = None
    """A container image to build in: its name, or a mapping."""
    strip: bool = True
    """Remove symbols from native libraries where that is safe."""
    debug_symbols: bool = False
    """For a source build: keep the libraries as they were before stripping, in an archive beside the output."""
    exclude_modules: Many[fields.ModuleName] = ()
    """Python modules to leave out."""
    wheel: WheelSettings = Field(default_factory=WheelSettings)
    bundle: Bundle | None = None
    """Also make an app."""
    verify: VerifySettings = Field(default_factory=VerifySettings)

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

    def where(self, *keys: str | int) -> str:
        """`file:line` of a key, for messages."""
        return yamlfile.origin_of(self._document, keys, str(self.file))


def paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from paths_in(item)
