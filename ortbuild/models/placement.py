"""Putting a model and its external data into a job folder."""

import os
from pathlib import Path

from ortbuild.files import link_or_copy, remove
from ortbuild.models.info import ModelInfo

_MODEL_FOLDER = "model"


def place_model(model: ModelInfo, job: Path, *, keep_links: bool = False) -> str:
    """Put the model into the job folder in place of any earlier one, and return its path there.

    Some releases refuse external data that a link leads out of the model's folder. `keep_links` reproduces such links.
    """
    folder = job / _MODEL_FOLDER
    remove(folder)

    if keep_links and _has_linked_data(model):
        placed = _place_with_links(model, folder)
    else:
        for name, file in model.files.items():
            _place_file(file, folder / name)
        placed = folder / model.path.name
    return placed.relative_to(job).as_posix()


def _has_linked_data(model: ModelInfo) -> bool:
    if not model.external_data:
        return False
    model_folder = model.path.parent.resolve()
    return any(file.resolve() != model_folder / name for name, file in model.files.items())


def _place_with_links(model: ModelInfo, folder: Path) -> Path:
    """Rebuild the part of the file system that holds the links and their targets. Return the model's path in it."""
    model_folder = _without_drive(model.path.parent.resolve())
    real_paths = {name: _without_drive(file.resolve()) for name, file in model.files.items()}
    common_folder = os.path.commonpath([model_folder, *real_paths.values()])
    placed_folder = folder / model_folder.relative_to(common_folder)

    for name, file in model.files.items():
        real_file = folder / real_paths[name].relative_to(common_folder)
        _place_file(file, real_file)

        link = placed_folder / name
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(real_file, link.parent))
    return placed_folder / model.path.name


def _without_drive(path: Path) -> Path:
    return path.relative_to(path.anchor)


def _place_file(file: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    link_or_copy(file.resolve(), destination)
