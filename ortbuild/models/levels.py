"""The levels of graph optimization, and finding one at which a model works."""

from collections.abc import Callable

from ortbuild.models.info import Incompatibility
from ortbuild.recipe import SessionSettings

LEVELS = ("disable_all", "enable_basic", "enable_extended", "enable_all")


def level_of(settings: SessionSettings) -> str:
    return settings.graph_optimization_level or "enable_all"


def blame_optimizer(settings: SessionSettings, works: Callable[[SessionSettings], bool]) -> Incompatibility | None:
    """For a model that fails with `settings`: name the highest level at which it works, if there is one."""
    working_level = None
    for level in LEVELS[: LEVELS.index(level_of(settings))]:
        if not works(settings.model_copy(update={"graph_optimization_level": level})):
            break
        working_level = level
    if working_level is None:
        return None

    return Incompatibility(
        f"Only the graph optimizer fails on it: the model loads, and works, at the lower level {working_level}.",
        f"Set `graph_optimization_level` to ORT_{working_level.upper()} in your app, and in `session_options` "
        "or with `ortbuild verify --session-option`. Another release may not need that.",
    )
