"""The entry point of ortbuild inside a container: `python -m ortbuild.containers.worker JOB PYTHON`."""

import logging
import os
import pickle
import sys
from contextlib import ExitStack
from pathlib import Path

from ortbuild.containers.job import Job, LogRecordPrinter, save_error, save_result
from ortbuild.errors import BuildFailed, OrtbuildError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.progress import log
from ortbuild.runners import relay
from ortbuild.store import Store


def main(job_file: str, python: str) -> int:
    """Run the job's request for this Python version, save the result or the error, and return an exit code."""
    job: Job = pickle.loads(Path(job_file).read_bytes())
    request = job.requests[python]
    fetcher = Fetcher(Store(job.store), offline=True, locked=job.pins)
    if job.tools:
        os.environ["PATH"] = os.pathsep.join([str(job.tools), os.environ["PATH"]])
    log.setLevel(logging.DEBUG)
    log.addHandler(LogRecordPrinter())

    try:
        with ExitStack() as relays:
            for port, socket_file in job.relays.items():
                relays.enter_context(relay.container_side(socket_file, port))
            save_result(request, job.task(fetcher, request))
    except OrtbuildError as error:
        save_error(request, error)
        return 1
    except OSError as error:
        fix = "Check the free space and the permissions there."
        save_error(request, BuildFailed(f"In the container: {error}.", fix))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
