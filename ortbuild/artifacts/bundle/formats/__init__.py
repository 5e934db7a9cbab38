"""One module for each value of `bundle.format`, with `_` for a dot. Each defines `FORMAT`."""

import importlib

from ortbuild.artifacts.bundle.formats.base import BundleFormat


def find_format(name: str) -> BundleFormat:
    module_name = name.replace(".", "_")
    module = importlib.import_module(f"{__name__}.{module_name}")
    bundle_format: BundleFormat = module.FORMAT
    return bundle_format
