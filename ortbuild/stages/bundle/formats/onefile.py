"""One program that unpacks itself at each start."""

import shutil
from pathlib import Path

from ortbuild.stages.bundle.formats.base import BundleFormat
from ortbuild.stages.bundle.settings import BundleSettings


def _file_name(settings: BundleSettings) -> str:
    return settings.launcher_name


def _write(built: Path, destination: Path, settings: BundleSettings) -> None:
    shutil.copyfile(built, destination)
    destination.chmod(0o755)


FORMAT = BundleFormat(_file_name, _write, is_single_program=True)
