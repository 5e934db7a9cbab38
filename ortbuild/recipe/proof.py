"""The keys under `verify` and `session_options`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ortbuild.recipe import fields, paths
from ortbuild.yamlfile import OneOrMany, StrictModel

DEVICE_PATTERN = r"(ssh://)?\w[\w.@:\[\]%-]*"
Device = Annotated[str, fields.matching(DEVICE_PATTERN, "`user@host` or `ssh://user@host:port`")]

_SHORT_OPTIMIZATION_LEVELS = {
    "none": "disable_all",
    "basic": "enable_basic",
    "extended": "enable_extended",
    "all": "enable_all",
}


def _parse_ort_constant(value: object) -> object:
    """Accept ONNX Runtime's own spelling too, so that `ORT_SEQUENTIAL` becomes `sequential`."""
    if not isinstance(value, str):
        return value
    return value.strip().lower().removeprefix("ort_")


def _parse_optimization_level(value: object) -> object:
    level = _parse_ort_constant(value)
    return _SHORT_OPTIMIZATION_LEVELS.get(str(level), level)


# Inputs that name no model are filed under `*`, and are matched to the models in order.
_InputFiles = Annotated[dict[str, paths.Files], fields.short_for("*")]
_Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Fraction = Annotated[float, Field(ge=0, le=1)]
_ThreadCount = Annotated[int, Field(ge=0)]
_ExecutionMode = Annotated[Literal["sequential", "parallel"], BeforeValidator(_parse_ort_constant)]
_OptimizationLevel = Annotated[
    Literal["disable_all", "enable_basic", "enable_extended", "enable_all"],
    BeforeValidator(_parse_optimization_level),
]


def names_model(name: str, model: Path) -> bool:
    """Return whether a key means this model. It may be the file's name or stem, the end of its path, or a pattern."""
    if name in (model.name, model.stem):
        return True
    pattern = Path(name.replace("\\", "/"))
    return bool(pattern.parts) and model.match(str(pattern))


class ModelSettings(StrictModel):
    """How one model's outputs are compared."""

    compare: bool = True
    """If false, the model is only run, and counts as not proven."""
    rtol: _Tolerance | None = None
    """The allowed relative difference. Default: `verify.rtol`."""
    atol: _Tolerance | None = None
    """The allowed absolute difference. Default: `verify.atol`."""
    min_cosine: Annotated[float, Field(gt=0, le=1)] | None = None
    """The lowest cosine similarity of any row of an output. It replaces `rtol` and `atol`, unless one is set here."""
    top_k: Annotated[int, Field(ge=1)] | None = None
    """How many of each row's highest values must be at the same places. It replaces `rtol` and `atol` likewise."""


class VerifySettings(StrictModel):
    """How the artifact is proven."""

    required: bool = False
    """Fail the build unless every proof has passed: none may be `not run` or `not proven`."""
    inputs: _InputFiles = {}
    """An .npz for each model: a mapping from the model's file name, or a list in the models' order."""
    rtol: _Tolerance = 1e-3
    """The allowed relative difference from the reference."""
    atol: _Tolerance = 1e-4
    """The allowed absolute difference from the reference."""
    models: dict[str, ModelSettings] = {}
    """Settings for single models, by the model's file name or a pattern. If several match, later keys win."""
    dependents: OneOrMany[fields.PackageRequirement] = Field((), alias="with")
    """Packages that depend on ONNX Runtime. Their newest releases must install and import beside the wheel."""
    device: Device | None = None
    """Run the proof on this device, over ssh."""
    min_share: _Fraction = 0
    """The smallest share of the nodes that each provider other than `cpu` must run."""
    reference: fields.PackageRequirement | None = None
    """The runtime to compare with. Default: the official CPU wheel of the same version."""

    def settings_of(self, model: Path) -> ModelSettings:
        """Return the entries of `models` that name this model, merged."""
        merged = ModelSettings()
        for name, settings in self.models.items():
            if names_model(name, model):
                merged = merged.model_copy(update=settings.model_dump(exclude_unset=True))
        return merged


class SessionSettings(StrictModel):
    """ONNX Runtime's session options, used for the proof. An option that is not given keeps ORT's default."""

    graph_optimization_level: _OptimizationLevel | None = None
    """How far ORT optimizes the graph."""
    execution_mode: _ExecutionMode | None = None
    """Whether branches of the graph run in parallel."""
    intra_op_num_threads: _ThreadCount | None = None
    """The number of threads within an operator."""
    inter_op_num_threads: _ThreadCount | None = None
    """The number of threads across operators."""
    enable_cpu_mem_arena: bool | None = None
    """Whether CPU memory comes from ORT's arena."""
    enable_mem_pattern: bool | None = None
    """Whether ORT plans allocations from the first run."""
    config: dict[str, str] = {}
    """Entries for `add_session_config_entry`."""
