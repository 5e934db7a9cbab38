"""A .tar.gz with the app's folder in it."""

from ortbuild.binary.pack import write_tar
from ortbuild.stages.bundle.formats.base import BundleFormat

FORMAT = BundleFormat(
    file_name=lambda settings: f"{settings.name}-{settings.target.name}.tar.gz",
    write=lambda app, destination: write_tar(app.path, destination, app.settings.name),
)
