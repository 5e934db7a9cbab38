"""A plain folder."""

from ortbuild.binary.pack import write_folder
from ortbuild.stages.bundle.formats.base import BundleFormat

FORMAT = BundleFormat(
    file_name=lambda settings: settings.name,
    write=lambda app, destination: write_folder(app.path, destination),
)
