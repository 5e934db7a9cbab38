"""Finding the tolerances with which outputs that disagree would pass."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ortbuild.models.comparison import LARGEST_ROUNDING_ERROR, compare, type_mismatch, zeros_would_pass
from ortbuild.models.differences import Differences, holds_quantities
from ortbuild.models.probe.arrays import Arrays
from ortbuild.models.tolerances import Tolerances

# Beyond these, a setting would accept nearly anything.
_LARGEST_USEFUL_RTOL = 0.5
_LOWEST_USEFUL_COSINE = 0.8
_HIGHEST_COSINE = 0.99999

_Candidates = Iterator[tuple[str, Tolerances]]
"""Settings as they are written in a recipe, each with its effect."""


def tolerance_advice(actual: Arrays, expected: Arrays, tolerances: Tolerances, inner: Collection[str] = ()) -> str:
    """Return a sentence that says which tolerance would pass. The arguments are those of `compare`."""
    differences = _differences(actual, expected, inner)
    candidates = dict(_candidates(differences, tolerances))
    passing = [setting for setting in candidates if not compare(actual, expected, candidates[setting], inner).mismatch]
    if not passing:
        return "No tolerance would pass."

    useful = [setting for setting in passing if not zeros_would_pass(expected, candidates[setting], inner)]
    if not useful:
        return f"It would take {passing[0]}, which zeros would pass too."
    if all(array.relative_error > LARGEST_ROUNDING_ERROR for array in differences):
        return f"It would take {useful[0]}, which is more than rounding explains."
    return f"It would pass with {' or with '.join(useful)}."


def _differences(actual: Arrays, expected: Arrays, inner: Collection[str]) -> list[Differences]:
    """Return the differences of the arrays that a tolerance applies to."""
    if type_mismatch(actual, expected):
        return []

    differences = []
    for name, wanted in expected.items():
        if holds_quantities(wanted) and actual[name].shape == wanted.shape:
            differences.append(Differences(actual[name], wanted, relative_to_range=name in inner))
    return differences


def _candidates(differences: Sequence[Differences], current: Tolerances) -> _Candidates:
    """Yield the tightest value of each kind of limit that may pass. Each stands alone, without the other kinds."""
    if not differences:
        return
    each_value = Tolerances(rtol=current.rtol, atol=current.atol)
    alone = "" if current == each_value else " alone"

    atol = _round_up(max(array.largest for array in differences))
    yield f"`atol: {atol:g}`{alone}", replace(each_value, atol=atol)

    rtol = max(array.needed_rtol(current.atol) for array in differences)
    if rtol < _LARGEST_USEFUL_RTOL:
        rtol = _round_up(rtol)
        yield f"`rtol: {rtol:g}`{alone}", replace(each_value, rtol=rtol)

    with_rows = [array for array in differences if array.has_rows]
    if with_rows:
        yield from _row_candidates(with_rows, current)


def _row_candidates(differences: Sequence[Differences], current: Tolerances) -> _Candidates:
    rows_only = Tolerances(rtol=current.rtol, atol=current.atol, checks_each_value=False)

    cosine = min(array.lowest_cosine for array in differences)
    if cosine > _LOWEST_USEFUL_COSINE:
        min_cosine = _HIGHEST_COSINE if cosine > _HIGHEST_COSINE else 1 - _round_up(1 - cosine)
        yield f"`min_cosine: {min_cosine:g}` alone", replace(rows_only, min_cosine=min_cosine)

    # A ranking suits only scores, and nothing but the user's own choice tells that these are scores.
    if current.top_k:
        agreeing_ranks = min(array.agreeing_ranks(rtol=current.rtol, atol=current.atol) for array in differences)
        top_k = int(min(agreeing_ranks, current.top_k))
        if top_k:
            yield f"`top_k: {top_k}` alone", replace(rows_only, top_k=top_k)


def _round_up(number: float) -> float:
    """Return the next higher number with two significant digits."""
    if number == 0 or math.isinf(number):
        return number
    last_digit = 10.0 ** (math.floor(math.log10(number)) - 1)
    return (math.floor(number / last_digit) + 1) * last_digit
