"""One module or package for each value of `bundle.engine`. Each defines `ENGINE`."""

import importlib

from ortbuild.stages.bundle.engines.base import BuiltApp, Engine, EngineTools

__all__ = ["BuiltApp", "Engine", "EngineTools", "find_engine"]


def find_engine(name: str) -> Engine:
    module = importlib.import_module(f"{__name__}.{name}")
    engine: Engine = module.ENGINE
    return engine
