"""The time that a compile still needs.

Counting Ninja's steps would mislead: most are empty slots, and one CUDA file outlasts a thousand of those.
So each step gets a rough cost, and the pace of the finished ones turns the rest into minutes.
"""

import re
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.compiler.speedups.slots import BINDING, CUDA_KERNELS, Slot
from ortbuild.progress import duration_text, log

_OBJECT_STEP = re.compile(r"Building (?P<language>\w+) object (?P<object>.*?(?P<target>[^/]+)\.dir/.*)")
_LIGHT_TARGETS = ("onnxruntime_mlas", "onnxruntime_common", "onnx_proto")


@dataclass(frozen=True)
class _Cost:
    """In seconds of one core, as Ninja's logs of ORT 1.21.0 have them. Only their ratios matter."""

    per_file: float
    per_kilobyte: float = 0


_DEVICE_CODE = _Cost(30)
_CUDA_HOST_CODE = _Cost(12)
_BINDING = _Cost(20, 0.2)
_CORE = _Cost(5, 0.14)
_LIGHT = _Cost(1.3, 0.03)
_TRIVIAL = 0.05
_LINKING_AND_PACKAGING = 30

# The pace is that of this last share of the work, since cached steps fly by and say nothing of the rest.
_RECENT_SHARE = 0.2
_LEAST_SHARE_FOR_A_PACE = 0.02


class CompileEstimate:
    """Follows one compile through all of its runs of Ninja."""

    def __init__(self) -> None:
        self._pending: dict[str, float] = {}
        """The cost of each step that is still to run, by Ninja's description of it."""
        self._expected_later = 0.0
        """The cost of the sources that the linker will probably ask for."""
        self._done = 0.0
        self._history: list[tuple[float, float]] = []
        """Moments, each with the cost that was done by then."""

    def expect(self, steps: Iterable[str], units: Mapping[Slot, Sequence[Slot]], slots: Collection[Slot]) -> None:
        """Take the steps that are left, as a dry run of Ninja lists them."""
        sizes = {f"{slot.file.name}.o": sum(len(source.text) for source in units.get(slot, ())) for slot in slots}
        before = sum(self._pending.values())
        self._pending = {step: _cost_of(step, sizes) for step in steps}
        if self._history:
            added = max(0, sum(self._pending.values()) - before)
            self._expected_later = max(0, self._expected_later - added)
        else:
            self._history.append((time.monotonic(), 0))

    def expect_more_like(self, guessed: Collection[Slot]) -> None:
        """Kernels that were chosen by their text make the linker ask for about as much again."""
        objects = tuple(f"/{slot.file.name}.o" for slot in guessed)
        self._expected_later = sum(cost for step, cost in self._pending.items() if step.endswith(objects))

    def finish_step(self, step: str) -> None:
        cost = self._pending.pop(step, 0)
        self._done += cost
        if cost > _TRIVIAL:
            self._history.append((time.monotonic(), self._done))
        left = sum(self._pending.values()) + self._expected_later + _LINKING_AND_PACKAGING
        total = self._done + left
        text = f"{self._done / total:.0%} done"
        if self._done >= _LEAST_SHARE_FOR_A_PACE * total and len(self._history) > 1:
            text += f", about {duration_text(left * self._seconds_per_cost(total))} left"
        log.info("compile: %s", text, extra={"transient": True})

    def _seconds_per_cost(self, total: float) -> float:
        since, done_then = self._history[0]
        for moment, done in self._history:
            if self._done - done < _RECENT_SHARE * total:
                break
            since = moment
            done_then = done
        return (time.monotonic() - since) / (self._done - done_then)


def _cost_of(step: str, unit_sizes: Mapping[str, int]) -> float:
    compiles = _OBJECT_STEP.fullmatch(step)
    if not compiles or compiles["language"] not in ("CXX", "CUDA"):
        return _TRIVIAL
    size = unit_sizes.get(Path(compiles["object"]).name)
    if size == 0:
        return _TRIVIAL
    cost = _DEVICE_CODE if compiles["language"] == "CUDA" else _cost_in(compiles["target"])
    return cost.per_file + cost.per_kilobyte * (size or 0) / 1000


def _cost_in(target: str) -> _Cost:
    if target.startswith(CUDA_KERNELS):
        return _CUDA_HOST_CODE
    if target == BINDING:
        return _BINDING
    if target.startswith("onnx") and target not in _LIGHT_TARGETS:
        return _CORE
    return _LIGHT
