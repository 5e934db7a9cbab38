"""ortbuild inside a container: `python -m ortbuild.pipeline.containers.inside JOB PYTHON`."""

import logging
import pickle
import sys
from contextlib import ExitStack
from pathlib import Path

from ortbuild.errors import BuildFailed, OrtbuildError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.pipeline.containers.job import Job, RecordPrinter, save_outcome
from ortbuild.pipeline.lacks import compile_lacks
from ortbuild.pipeline.producing import produce
from ortbuild.progress import log
from ortbuild.runners.relay import inner_end
from ortbuild.store import Store


def main(job_file: str, python: str) -> int:
    job: Job = pickle.loads(Path(job_file).read_bytes())
    store, order = Store(job.store), job.orders[python]
    log.setLevel(logging.DEBUG)
    log.addHandler(RecordPrinter())
    try:
        with ExitStack() as relays:
            for port, file in job.relays.items():
                relays.enter_context(inner_end(file, port))
            for lack in compile_lacks(job.plan, store):
                raise type(lack)(f"In the image: {lack.message}", lack.fix)
            save_outcome(order, produce(job.plan, Fetcher(store, offline=True, locked=job.pins), order))
    except OrtbuildError as error:
        save_outcome(order, error)
        return 1
    except OSError as error:
        save_outcome(
            order, BuildFailed(f"In the container: {error}.", "Check the free space and the permissions there.")
        )
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
