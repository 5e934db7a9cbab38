"""Progress goes to the `ortbuild` logger; the command line decides how to show it."""

import io
import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ortbuild.redaction import redact


def _redacted(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), None
    return True


log = logging.getLogger("ortbuild")
log.addFilter(_redacted)


@contextmanager
def recorded_log() -> Iterator[io.StringIO]:
    """In memory, so that a full disk is an error of the build and not of its log."""
    handler = logging.StreamHandler(lines := io.StringIO())
    handler.addFilter(lambda record: not hasattr(record, "transient"))
    log.addHandler(handler)
    try:
        yield lines
    finally:
        log.removeHandler(handler)


class Stopwatch:
    """Adds up the seconds that each stage takes."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def add(self, seconds: Mapping[str, float]) -> None:
        for stage, amount in seconds.items():
            self.seconds[stage] = self.seconds.get(stage, 0) + amount

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.add({stage: time.monotonic() - started})


def size_text(size: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size:.0f} B"


def duration_text(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if seconds >= 90 else f"{seconds:.0f} s"


class Meter:
    """Reports the amount done and the time left, as log records marked `transient`."""

    def __init__(self, label: str, *, in_bytes: bool = False) -> None:
        self._label = label
        self._in_bytes = in_bytes
        # Only the recent rate counts: cached steps fly by and say nothing of the rest.
        self._recent: deque[tuple[float, int]] = deque(maxlen=200)

    def update(self, done: int, total: int) -> None:
        now = time.monotonic()
        if self._recent and now - self._recent[-1][0] < 0.2:
            return
        self._recent.append((now, done))
        text = f"{size_text(done)} of {size_text(total)}" if self._in_bytes else f"{done} of {total} steps"
        since, done_before = self._recent[0]
        if done_before < done < total:
            text += f", about {duration_text((total - done) * (now - since) / (done - done_before))} left"
        log.info("%s: %s", self._label, text, extra={"transient": True})
