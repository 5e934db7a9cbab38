"""How far a model's outputs may be from the expected ones."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild.recipe import VerifySettings


@dataclass(frozen=True)
class Tolerances:
    """The limits of a comparison. The outputs must meet each one that is in use."""

    rtol: float
    atol: float
    min_cosine: float | None = None
    top_k: int | None = None
    checks_each_value: bool = True
    """Whether `rtol` and `atol` apply to all values. If not, they still apply to an output that is a single number."""

    def in_use(self) -> dict[str, float]:
        """Return the limits that are in use, by their names in a recipe."""
        limits = {}
        if self.checks_each_value:
            limits["rtol"] = self.rtol
            limits["atol"] = self.atol
        if self.min_cosine is not None:
            limits["min_cosine"] = self.min_cosine
        if self.top_k is not None:
            limits["top_k"] = self.top_k
        return limits


def tolerances_for(model: Path, verify: VerifySettings) -> Tolerances | None:
    """Return the model's tolerances, or None if its outputs are not to be compared."""
    own = verify.settings_of(model)
    if not own.compare:
        return None

    checks_rows = own.min_cosine is not None or own.top_k is not None
    has_own_limits = own.rtol is not None or own.atol is not None
    return Tolerances(
        rtol=verify.rtol if own.rtol is None else own.rtol,
        atol=verify.atol if own.atol is None else own.atol,
        min_cosine=own.min_cosine,
        top_k=own.top_k,
        checks_each_value=has_own_limits or not checks_rows,
    )
