"""The settings of a proof."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.models.info import ModelInfo
from ortbuild.models.names import model_name
from ortbuild.models.reference import CustomOps
from ortbuild.models.sample import SAMPLE_NAME
from ortbuild.providers import Provider, find_provider
from ortbuild.recipe import SessionSettings, VerifySettings
from ortbuild.recipe.proof import names_model


@dataclass(frozen=True)
class VerifyOptions:
    """How the models are run and judged."""

    providers: Sequence[str]
    provider_options: Mapping[str, dict[str, str]]
    session: SessionSettings
    verify: VerifySettings
    plugins: Sequence[Provider] = ()

    @property
    def providers_to_run(self) -> list[Provider]:
        return [*self.plugins, *(find_provider(name) for name in self.providers)]

    @property
    def needs_a_device(self) -> bool:
        """Whether one of the providers runs on a device, such as a GPU."""
        return any(find_provider(name).device(self.provider_options.get(name, {})) for name in self.providers)


@dataclass(frozen=True)
class ProofSettings:
    """Which models are run, on which inputs, and how."""

    models: tuple[ModelInfo, ...]
    """If there are none, the sample model is run."""
    input_files: Mapping[Path, Path]
    """The user's own inputs, by the model's path."""
    custom_ops: CustomOps
    options: VerifyOptions
    are_bundled: bool = False
    """Whether the models go into a bundle. It gets real files where the user has links."""
    found: Mapping[Path, str] = field(default_factory=dict)
    """The files of the bundle's other models, each with its place there."""

    @property
    def model_files(self) -> list[Path]:
        return list(dict.fromkeys([*(model.path for model in self.models), *self.found]))

    def name_of(self, model: Path) -> str:
        return model_name(model, self.model_files)


def check_model_names(verify: VerifySettings, models: Sequence[Path], where: Callable[[str], str]) -> None:
    """Refuse a key of `verify.models` that means none of the models. `where` returns the place of a key."""
    models = models or [Path(SAMPLE_NAME)]
    for name in verify.models:
        if not any(names_model(name, model) for model in models):
            fix = yamlfile.suggestion(name, [model.name for model in models])
            raise BadInput(f"{where(name)}: `{name}` is none of the models.", fix)


def named_input_files(verify: VerifySettings, models: Sequence[Path], where: Callable[[str], str]) -> dict[Path, Path]:
    """Return the input files that the recipe gives under a model's name. `where` returns the place of a key."""
    file_by_model: dict[Path, Path] = {}
    for name, files in verify.inputs.items():
        if name == "*":
            continue
        named = [model for model in models if names_model(name, model)]
        if not named or len(files) != 1:
            raise BadInput(
                f"{where(name)}: `{name}` must be one of `models`, with one file.",
                yamlfile.suggestion(name, [model.name for model in models]),
            )
        file_by_model |= dict.fromkeys(named, files[0])
    return file_by_model


def match_input_files(models: Sequence[Path], files: Sequence[Path], where: str = "") -> dict[Path, Path]:
    """Return each model's input file: by name if every file is named after a model, and otherwise in order.

    An error message starts with `where`.
    """
    files_by_stem = {file.stem: file for file in files}
    model_stems = {model.stem for model in models}
    stems_are_unique = len(files_by_stem) == len(files)
    if stems_are_unique and model_stems.issuperset(files_by_stem):
        return {model: files_by_stem[model.stem] for model in models if model.stem in files_by_stem}

    if len(files) != len(models):
        raise BadInput(
            f"{where}{len(files)} input files cannot be matched to {len(models)} models.",
            "Give one for each model, or name each file after its model.",
        )
    return dict(zip(models, files, strict=True))
