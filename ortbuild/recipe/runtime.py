"""The keys under `runtime`."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, model_validator

from ortbuild.recipe import fields
from ortbuild.recipe.fields import any_case, matching
from ortbuild.recipe.jetpack import JetPackFiles
from ortbuild.recipe.location import LOCATION_KINDS, Location
from ortbuild.yamlfile import Lowered, Many, Strict


def _operator_choice(value: object) -> object:
    if isinstance(value, str) and value.strip().lower() in ("all", "models"):
        return value.strip().lower()
    entries = value if isinstance(value, list | tuple) else [value]
    words = [each for each in entries if str(each).strip().lower() == "models"]
    words = [word for word in words if not (fields.folder_of(word) / str(word)).is_file()]
    return (*["models"] * bool(words), *fields.matching_files([each for each in entries if each not in words]))


class Source(Location):
    """Compile ONNX Runtime. It also takes the keys of a location."""

    _may_be_implied: ClassVar[bool] = True

    version: fields.Release | None = None
    """Alone: upstream's tag. With a location: the version that must be found there."""
    driver: Annotated[Literal["build.sh", "cmake"], Lowered] = "build.sh"
    """`build.sh` (which is build.bat on Windows), or plain `cmake`."""
    config: Annotated[
        Literal["Release", "MinSizeRel", "RelWithDebInfo", "Debug"],
        any_case("Release", "MinSizeRel", "RelWithDebInfo", "Debug"),
    ] = "Release"
    """The CMake build type. Set `strip: false` to keep symbols."""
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
    jetpack: Many[JetPackFiles] = ()
    """To cross-compile TensorRT: where JetPack's headers and libraries are."""
    dependencies: dict[str, Location] = {}
    """A location for an entry of ORT's cmake/deps.txt, by its name there."""
    patches: fields.Files = ()
    """UTF-8 unified diffs for ORT's tree, applied in order with `patch -p1`."""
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
    """A source build."""

    @property
    def local_wheel(self) -> Path | None:
        return Path(self.pip) if self.pip and self.pip.lower().endswith(".whl") else None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.pip) == bool(self.source):
            raise ValueError("give either `pip` or `source`.")
        return self
