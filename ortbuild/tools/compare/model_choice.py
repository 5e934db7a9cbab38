"""Which models to compare, on which inputs, and with which tolerances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ortbuild.checks.proof.settings import check_model_names, match_input_files
from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.models.info import ModelInfo, read_complete_model
from ortbuild.models.sample import SAMPLE_NAME, sample_model
from ortbuild.models.tolerances import Tolerances, tolerances_for
from ortbuild.recipe import VerifySettings
from ortbuild.recipe.proof import names_model
from ortbuild.store import Store
from ortbuild.tools.compare.sides import Side


@dataclass(frozen=True)
class ChosenModel:
    info: ModelInfo
    input_file: Path | None
    tolerances: Tolerances | None
    """None if its outputs are not to be compared."""
    is_sample: bool = False


def choose_models(
    store: Store, sides: Sequence[Side], models: Sequence[Path], inputs: Sequence[Path], verify: VerifySettings
) -> list[ChosenModel]:
    """Take the user's models, or else those of the manifests. An earlier one of `sides` has precedence."""
    recorded_inputs: dict[Path, Path] = {}
    if not models:
        models, recorded_inputs = _recorded_models(sides)
    check_model_names(verify, models, lambda name: "--model-option")
    input_files = recorded_inputs | match_input_files(models, inputs)

    if not models:
        sample = sample_model(store)
        return [ChosenModel(sample, None, tolerances_for(sample.path, verify), is_sample=True)]
    chosen = []
    for path in models:
        chosen.append(ChosenModel(read_complete_model(path), input_files.get(path), _tolerances(path, sides, verify)))
    return chosen


def _recorded_models(sides: Sequence[Side]) -> tuple[list[Path], dict[Path, Path]]:
    for side in sides:
        entries = _model_entries(side)
        if entries:
            paths = [_find(entry, side, "--model") for entry in entries]
            with_inputs = [(path, entry["inputs"]) for path, entry in zip(paths, entries, strict=True)]
            return paths, {path: _find(inputs, side, "--inputs") for path, inputs in with_inputs if inputs}

    for side in sides:  # an older manifest has only their names
        output = side.build.output
        proofs = output.report.verification if output and not output.built_from else ()
        names = sorted({proof.model for proof in proofs if proof.model.endswith((".onnx", ".ort"))} - {SAMPLE_NAME})
        if names:
            message = f"{side.contents.name} was proven with {', '.join(names)}, and its manifest has no path for them."
            raise BadInput(message, "Name them with --model.")
    return [], {}


def _model_entries(side: Side) -> list[Mapping[str, Any]]:
    """Of the models that were found in a bundle, take those that are in this artifact and ran on repeatable inputs."""
    output = side.build.output
    if not output:
        return []

    def is_repeatable(entry: Mapping[str, Any]) -> bool:
        path = Path(entry["path"])
        proofs = [proof for proof in output.report.verification if Path(proof.model).name == path.name]
        has_inputs = entry["inputs"] or any(proof.random_inputs for proof in proofs)
        return has_inputs and any(file.name == path.name for file in side.contents.files)

    entries = output.built_from.get("models", [])
    return [entry for entry in entries if not entry.get("found_in_bundle") or is_repeatable(entry)]


def _find(entry: Mapping[str, Any], side: Side, option: str) -> Path:
    """Look where the build was started, which is here or above its output, and then inside the artifact."""
    recorded = Path(entry["path"])
    candidates = [recorded, *(folder / recorded for folder in side.build.artifact.absolute().parents)]
    candidates += [file for file in side.contents.files if file.name == recorded.name]
    for candidate in candidates:
        if candidate.is_file() and file_hash(candidate) == entry["sha256"]:
            return candidate
    raise BadInput(
        f"{side.contents.name} was proven with {recorded}, which is not here or has changed.",
        f"Run this in the folder of the build, or name the file with {option}.",
    )


def _tolerances(model: Path, sides: Sequence[Side], verify: VerifySettings) -> Tolerances | None:
    """The model's own options win. Otherwise the manifest's limits hold, less any that --rtol or --atol replace."""
    given = tolerances_for(model, verify)
    if given is None or any(names_model(name, model) for name in verify.models):
        return given

    proofs = [proof for side in sides if side.build.output for proof in side.build.output.report.verification]
    proofs = [proof for proof in proofs if model.absolute().as_posix().endswith(f"/{proof.model}")]
    if any(proof.passed is None and not proof.is_inconclusive for proof in proofs):  # `compare: false`
        return None
    limits = next((proof.tolerances for proof in proofs if proof.tolerances), None)
    if limits is None:
        return given
    replaced = {name: getattr(verify, name) for name in verify.model_fields_set & {"rtol", "atol"}}
    recorded: dict[str, Any] = limits | replaced
    return replace(given, **recorded, checks_each_value="rtol" in recorded or "atol" in recorded)
