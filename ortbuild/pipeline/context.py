"""What one build has at hand from its start to its end."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ortbuild.inputs.fetcher import Fetcher
from ortbuild.planning.plan import Plan
from ortbuild.progress import Stopwatch, recorded_log
from ortbuild.store import Store


@dataclass(frozen=True)
class BuildContext:
    plan: Plan
    fetcher: Fetcher
    scratch: Path
    """A folder in the cache that is removed at the end."""
    log_text: io.StringIO
    """Everything that has been logged so far, to be kept with a failed artifact."""
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    @property
    def store(self) -> Store:
        return self.fetcher.store


@contextmanager
def build_context(plan: Plan, fetcher: Fetcher) -> Iterator[BuildContext]:
    with fetcher.store.scratch() as scratch, recorded_log() as log_text:
        yield BuildContext(plan, fetcher, scratch, log_text)
