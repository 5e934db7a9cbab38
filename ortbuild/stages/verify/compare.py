"""Comparing a model's outputs with the expected ones.

NumPy is imported inside the functions. It is slow to import, and an audit does not need it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ortbuild.models.probe.arrays import Array


@dataclass(frozen=True)
class Comparison:
    largest_difference: float
    """The largest absolute difference between finite floating-point values."""
    mismatch: str | None
    """What differs by more than the tolerance, or None if the outputs agree."""


def compare(actual_file: Path, expected_file: Path, *, rtol: float, atol: float) -> Comparison:
    """Compare two .npz files of outputs. The tolerances apply to floats; other values must be equal."""
    from ortbuild.models.probe.arrays import load

    actual = load(str(actual_file))
    expected = load(str(expected_file))
    if actual.keys() != expected.keys():
        return Comparison(0, f"it gives the outputs {', '.join(actual)} in place of {', '.join(expected)}")

    largest_difference = 0.0
    mismatches = []
    for name in expected:
        comparison = _compare_output(name, actual[name], expected[name], rtol=rtol, atol=atol)
        largest_difference = max(largest_difference, comparison.largest_difference)
        if comparison.mismatch:
            mismatches.append(comparison.mismatch)
    return Comparison(largest_difference, "; ".join(mismatches) or None)


def _compare_output(name: str, actual: "Array", expected: "Array", *, rtol: float, atol: float) -> Comparison:
    import numpy as np

    if actual.shape != expected.shape:
        return Comparison(0.0, f"`{name}` has the shape {actual.shape} in place of {expected.shape}")

    is_float = actual.dtype.kind == "f"
    difference = 0.0
    if is_float:
        actual = actual.astype(np.float64)
        expected = expected.astype(np.float64)
        both_finite = np.isfinite(actual) & np.isfinite(expected)
        differences = np.abs(actual[both_finite] - expected[both_finite])
        difference = float(differences.max(initial=0))
        agrees = np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
    else:
        agrees = np.asarray(actual == expected)

    if agrees.all():
        return Comparison(difference, None)
    mismatch = f"{np.count_nonzero(~agrees)} of {agrees.size} values of `{name}` differ"
    if is_float:
        mismatch += f", by up to {difference:.3g}"
    return Comparison(difference, mismatch)
