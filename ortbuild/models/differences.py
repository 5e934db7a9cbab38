"""Measures of how two arrays of numbers differ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ortbuild.models.probe.arrays import Array


def holds_quantities(array: Array) -> bool:
    """Return whether the values may be off by a little: they are floats, or 8-bit integers as quantization makes."""
    return array.dtype.kind == "f" or array.dtype in (np.int8, np.uint8)


@dataclass(frozen=True)
class Differences:
    """Two arrays of the same shape. Only `special_values_differ` looks at NaN and infinity."""

    actual: Array
    expected: Array
    relative_to_range: bool = False
    """Whether `rtol` is a share of the range of the expected values, and not of each value itself."""

    @cached_property
    def _is_finite(self) -> Array:
        return np.asarray(np.isfinite(self.actual) & np.isfinite(self.expected))

    @cached_property
    def _actual(self) -> Array:
        return np.where(self._is_finite, self.actual, 0).astype(np.float64)

    @cached_property
    def _expected(self) -> Array:
        return np.where(self._is_finite, self.expected, 0).astype(np.float64)

    @cached_property
    def _distances(self) -> Array:
        return np.asarray(np.abs(self._actual - self._expected))

    @cached_property
    def _magnitudes(self) -> Array:
        magnitudes = np.asarray(np.abs(self._expected))
        if self.relative_to_range and self.has_rows:
            return np.full_like(magnitudes, np.ptp(self._expected))
        return magnitudes

    @property
    def special_values_differ(self) -> bool:
        """Whether one array has NaN or infinity where the other does not have the same."""
        is_special = ~self._is_finite
        return not np.array_equal(self.actual[is_special], self.expected[is_special], equal_nan=True)

    @property
    def largest(self) -> float:
        return float(self._distances.max(initial=0))

    @property
    def relative_error(self) -> float:
        """The length of the difference, as a share of the length of the expected array."""
        if not self._expected.any():
            return np.inf if self._actual.any() else 0.0
        return float(np.linalg.norm(self._distances) / np.linalg.norm(self._expected))

    def count_beyond(self, *, rtol: float, atol: float) -> int:
        """Return how many values are outside the tolerance."""
        return int(np.count_nonzero(self._distances > atol + rtol * self._magnitudes))

    def needed_rtol(self, atol: float) -> float:
        """Return the smallest `rtol` with which all values agree. It is infinite if a zero was expected."""
        is_beyond = self._distances > atol
        with np.errstate(divide="ignore"):
            shares = (self._distances[is_beyond] - atol) / self._magnitudes[is_beyond]
        return float(shares.max(initial=0))

    @property
    def has_rows(self) -> bool:
        """Whether there is more than one value, so that a cosine and a ranking mean something."""
        return self.expected.size > 1

    @cached_property
    def lowest_cosine(self) -> float:
        """The lowest cosine similarity of any row. Two rows of zeros count as the same."""
        actual = _unit_rows(self._actual)
        expected = _unit_rows(self._expected)
        are_same = (actual == expected).all(axis=1)
        cosines = np.where(are_same, 1.0, (actual * expected).sum(axis=1))
        return float(cosines.min())

    @property
    def row_length(self) -> int:
        return int(_rows(self.expected).shape[1])

    def top_k_agreement(self, k: int) -> float:
        """Return the share of each row's `k` highest expected values that are still among the `k` highest."""
        actual_top = np.argsort(-_rows(self._actual), axis=1, kind="stable")[:, :k]
        expected_top = np.argsort(-_rows(self._expected), axis=1, kind="stable")[:, :k]
        is_kept = (expected_top[:, :, None] == actual_top[:, None, :]).any(axis=2)
        return float(is_kept.mean())

    def agreeing_ranks(self, *, rtol: float, atol: float) -> float:
        """Return how many of the highest values of every row are at the expected places, or infinity if all are.

        Values that were expected to be within the tolerance of each other may swap.
        """
        actual = _rows(np.where(self._is_finite, self._actual, -np.inf))
        expected = _rows(np.where(self._is_finite, self._expected, -np.inf))

        # A tie goes to the worse place, or else a row of zeros could pick the right one by luck.
        places = np.lexsort((expected, -actual), axis=1)
        chosen = np.take_along_axis(expected, places, axis=1)
        best = -np.sort(-expected, axis=1)

        agrees_by_rank = np.isclose(chosen, best, rtol=rtol, atol=atol).all(axis=0)
        if agrees_by_rank.all():
            return np.inf
        return int(np.argmin(agrees_by_rank))


def _rows(array: Array) -> Array:
    """Return the array as a table. Its rows lie along the last axis that is longer than 1."""
    row_length = np.squeeze(array).shape[-1]
    return array.reshape(-1, row_length)


def _unit_rows(array: Array) -> Array:
    rows = _rows(array)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths == 0, 1, lengths))
