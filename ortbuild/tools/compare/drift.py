"""Measuring how far each output of a model has moved."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ortbuild.models.differences import Differences, holds_quantities
from ortbuild.models.probe.arrays import Array, Arrays
from ortbuild.models.tolerances import Tolerances
from ortbuild.tools.compare.results import OutputDrift

_DEFAULT_TOP_K = 5


def measure_drift(old: Arrays, new: Arrays, tolerances: Tolerances) -> Iterator[OutputDrift]:
    for name, before in old.items():
        after = new.get(name)
        if after is None or after.shape != before.shape or holds_quantities(after) != holds_quantities(before):
            yield OutputDrift(name, before.size, changed=before.size, beyond_tolerance=before.size)
        elif holds_quantities(before):
            yield _drift_of_quantities(name, before, after, tolerances)
        else:
            changed = int(np.count_nonzero(before != after))
            yield OutputDrift(name, before.size, changed, beyond_tolerance=changed)


def _drift_of_quantities(name: str, before: Array, after: Array, tolerances: Tolerances) -> OutputDrift:
    differences = Differences(after, before)
    is_changed = (before != after) & ~(np.isnan(before) & np.isnan(after))
    special_changes = np.count_nonzero(is_changed & ~(np.isfinite(before) & np.isfinite(after)))
    drift = OutputDrift(
        name=name,
        values=before.size,
        changed=int(np.count_nonzero(is_changed)),
        beyond_tolerance=differences.count_beyond(rtol=tolerances.rtol, atol=tolerances.atol) + int(special_changes),
        max_difference=differences.largest,
    )
    if not differences.has_rows:
        return drift

    # With all of a short row's values among the top, the agreement could not fall.
    top_k = min(int(tolerances.top_k or _DEFAULT_TOP_K), differences.row_length - 1)
    agreement = differences.top_k_agreement(top_k)
    return replace(drift, min_cosine=min(differences.lowest_cosine, 1.0), top_k=top_k, top_k_agreement=agreement)
