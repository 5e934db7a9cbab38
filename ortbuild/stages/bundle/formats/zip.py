"""A .zip with the app's folder in it."""

from ortbuild.binary.pack import write_zip
from ortbuild.stages.bundle.formats.base import BundleFormat

FORMAT = BundleFormat(
    file_name=lambda settings: f"{settings.name}-{settings.target.name}.zip",
    write=lambda app, destination: write_zip(app.path, destination, app.settings.name),
)
