"""Outputs against the reference's."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Comparison:
    largest_difference: float
    mismatch: str | None


def compare(actual_file: Path, expected_file: Path, rtol: float, atol: float) -> Comparison:
    import numpy as np  # slow to import, and an audit does without it

    from ortbuild.models.probe.arrays import load

    actual, expected = load(str(actual_file)), load(str(expected_file))
    if actual.keys() != expected.keys():
        return Comparison(0, f"it gives the outputs {', '.join(actual)} in place of {', '.join(expected)}")
    largest, mismatches = 0.0, []
    for name, wanted in expected.items():
        got = actual[name]
        if got.shape != wanted.shape:
            mismatches.append(f"`{name}` has the shape {got.shape} in place of {wanted.shape}")
            continue
        detail = ""
        if got.dtype.kind == "f":
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            finite = np.isfinite(got) & np.isfinite(wanted)
            difference = float(np.abs(got[finite] - wanted[finite]).max(initial=0))
            largest, detail = max(largest, difference), f", by up to {difference:.3g}"
            agree = np.isclose(got, wanted, rtol, atol, equal_nan=True)
        else:
            agree = np.asarray(got == wanted)
        if not agree.all():
            mismatches.append(f"{np.count_nonzero(~agree)} of {agree.size} values of `{name}` differ{detail}")
    return Comparison(largest, "; ".join(mismatches) or None)
