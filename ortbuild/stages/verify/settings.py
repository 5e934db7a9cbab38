"""What the proof is told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.models.info import ModelInfo
from ortbuild.models.reference import CustomOps
from ortbuild.recipe import SessionSettings, VerifySettings


@dataclass(frozen=True)
class VerifyOptions:
    providers: Sequence[str]
    provider_options: Mapping[str, dict[str, str]]
    session: SessionSettings
    verify: VerifySettings


@dataclass(frozen=True)
class ProofSettings:
    models: tuple[ModelInfo, ...]
    """With none, a generated model is run."""
    input_files: Mapping[Path, Path]
    """The user's own inputs, by the model's path."""
    custom_ops: CustomOps
    options: VerifyOptions


def match_input_files(models: Sequence[Path], files: Sequence[Path], where: str = "") -> dict[Path, Path]:
    """By name if every file is named after a model, else in order."""
    by_stem = {file.stem: file for file in files}
    model_stems = {model.stem for model in models}
    if len(by_stem) == len(files) and by_stem.keys() <= model_stems:
        return {model: by_stem[model.stem] for model in models if model.stem in by_stem}
    if len(files) != len(models):
        raise BadInput(
            f"{where}{len(files)} input files cannot be matched to {len(models)} models.",
            "Give one for each model, or name each file after its model.",
        )
    return dict(zip(models, files, strict=True))
