"""A .tar.gz with the app's folder in it."""

from pathlib import Path

from ortbuild.binary.pack import write_tar
from ortbuild.stages.bundle.formats.base import AppToPack, BundleFormat
from ortbuild.stages.bundle.settings import BundleSettings


def _file_name(settings: BundleSettings) -> str:
    return f"{settings.name}-{settings.target.name}.tar.gz"


def _write(app: AppToPack, destination: Path) -> None:
    write_tar(app.path, destination, app.settings.name)


FORMAT = BundleFormat(file_name=_file_name, write=_write)
