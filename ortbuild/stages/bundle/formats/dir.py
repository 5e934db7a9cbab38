"""A plain folder."""

from pathlib import Path

from ortbuild.binary.pack import write_folder
from ortbuild.stages.bundle.formats.base import BundleFormat
from ortbuild.stages.bundle.settings import BundleSettings


def _file_name(settings: BundleSettings) -> str:
    return settings.name


def _write(built: Path, destination: Path, settings: BundleSettings) -> None:
    write_folder(built, destination)


FORMAT = BundleFormat(_file_name, _write)
