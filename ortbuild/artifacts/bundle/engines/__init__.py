"""One module or package for each value of `bundle.engine`. Each defines `ENGINE`."""

import importlib

from ortbuild.artifacts.bundle.engines.base import BundleEngine


def find_engine(name: str) -> BundleEngine:
    module = importlib.import_module(f"{__name__}.{name}")
    engine: BundleEngine = module.ENGINE
    return engine
