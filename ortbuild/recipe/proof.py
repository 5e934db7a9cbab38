"""The keys under `verify` and `session_options`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ortbuild.recipe import fields
from ortbuild.recipe.fields import matching
from ortbuild.yamlfile import Strict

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
    """ONNX Runtime's session options, used for the proof. One that is not given keeps ORT's default."""

    graph_optimization_level: (
        Annotated[
            Literal["disable_all", "enable_basic", "enable_extended", "enable_all"],
            BeforeValidator(fields.optimization_level),
        ]
        | None
    ) = None
    """How far ORT rewrites the graph."""
    execution_mode: Annotated[Literal["sequential", "parallel"], BeforeValidator(fields.ort_constant)] | None = None
    """Whether branches of the graph run side by side."""
    intra_op_num_threads: Annotated[int, Field(ge=0)] | None = None
    """Threads within an operator."""
    inter_op_num_threads: Annotated[int, Field(ge=0)] | None = None
    """Threads across operators."""
    enable_cpu_mem_arena: bool | None = None
    """Whether CPU memory comes from ORT's arena."""
    enable_mem_pattern: bool | None = None
    """Whether ORT plans allocations from the first run."""
    config: dict[str, str] = {}
    """Entries for `add_session_config_entry`."""
