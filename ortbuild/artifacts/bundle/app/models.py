"""The models of a bundle: where the recipe's go, and which others its packages and files bring along."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from ortbuild.artifacts.bundle.pruning.unused_files import bundled_files
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.files import file_hash
from ortbuild.models.info import ModelInfo
from ortbuild.recipe import Bundle

_SUFFIX = ".onnx"
# The onnx package alone has a thousand models for its tests.
_TEST_FOLDERS = {"test", "tests", "testdata", "test_data"}


def model_places(models: Sequence[ModelInfo], present: Mapping[str, Path], app_folder: Path) -> dict[str, Path]:
    """Return the files of the models that are not `present` already, by their names beside the entry script.

    Models whose files would get the same name keep their folders, as seen from the app's folder if they lie below it.
    """
    models = [model for model in models if not is_among(model.path, present)]
    folders_by_name: dict[str, set[Path]] = defaultdict(set)
    for model in models:
        for name in model.files:
            folders_by_name[name.lower()].add(model.path.parent)

    places = {}
    for model in models:
        folders = set().union(*(folders_by_name[name.lower()] for name in model.files))
        base = Path(os.path.commonpath(list(folders)))
        if len(folders) > 1 and base.is_relative_to(app_folder):
            base = app_folder
        for name, file in model.files.items():
            places[(model.path.parent.relative_to(base) / name).as_posix()] = file
    return places


def is_among(model: Path, files: Mapping[str, Path]) -> bool:
    namesakes = [file for file in files.values() if file.name == model.name]
    return any(filecmp.cmp(file, model, shallow=False) for file in namesakes)


def models_in_packages(wheels: Sequence[WheelTree], options: Bundle, dropped: Sequence[str]) -> dict[str, Path]:
    """Return the models that are bundled with the packages, by their path in site-packages."""
    models: dict[str, Path] = {}
    for wheel in wheels:
        if any(wheel.root.rglob(f"*{_SUFFIX}")):
            models |= _models_among(bundled_files(wheel, options, dropped))
    return models


def other_models(files: Mapping[str, Path], known: Sequence[ModelInfo]) -> dict[str, Path]:
    """Return each model among the files that is none of the known ones, once."""
    hashes = {file_hash(model.path) for model in known}
    others = {}
    for name, file in _models_among(files).items():
        if file_hash(file) not in hashes:
            hashes.add(file_hash(file))
            others[name] = file
    return others


def _models_among(files: Mapping[str, Path]) -> dict[str, Path]:
    return {
        name: file
        for name, file in files.items()
        if name.lower().endswith(_SUFFIX) and _TEST_FOLDERS.isdisjoint(PurePosixPath(name).parts)
    }
