"""A plain folder."""

from pathlib import Path

from ortbuild.binary.pack import write_folder
from ortbuild.stages.bundle.formats.base import AppToPack, BundleFormat
from ortbuild.stages.bundle.settings import BundleSettings


def _file_name(settings: BundleSettings) -> str:
    return settings.name


def _write(app: AppToPack, destination: Path) -> None:
    write_folder(app.path, destination)


FORMAT = BundleFormat(file_name=_file_name, write=_write)
