"""Copies the bytes at a URL into a file, retrying and resuming after a failure."""

import shutil
import time
from pathlib import Path

import httpx

from ortbuild.errors import BuildFailed
from ortbuild.inputs.network.http_client import client_for
from ortbuild.inputs.network.urls import is_local, path_of
from ortbuild.progress import DownloadMeter, log

RETRY_DELAYS = (0.5, 1, 2, 4)
"""The seconds to wait before each retry."""

_RETRYABLE_STATUSES = {
    httpx.codes.REQUEST_TIMEOUT,
    httpx.codes.TOO_EARLY,
    httpx.codes.TOO_MANY_REQUESTS,
    httpx.codes.INTERNAL_SERVER_ERROR,
    httpx.codes.BAD_GATEWAY,
    httpx.codes.SERVICE_UNAVAILABLE,
    httpx.codes.GATEWAY_TIMEOUT,
}


def transfer(url: str, name: str, partial: Path) -> bool:
    """Download the rest of the file `partial`. Return whether the download was resumed, and so came in pieces."""
    if is_local(url):
        source = path_of(url)
        if not source.is_file():
            raise BuildFailed(f"Cannot get {name}: there is no file {source}.", "Check the address.")
        shutil.copyfile(source, partial)
        return False

    resumed = False
    delays = list(RETRY_DELAYS)
    with client_for(url) as client:
        while True:
            offset = partial.stat().st_size if partial.exists() else 0
            resumed = resumed or offset > 0
            try:
                _download_from_offset(client, url, name, partial, offset)
                return resumed
            except httpx.HTTPStatusError as error:
                cause = f"the server answered {error.response.status_code}"
                can_retry = error.response.status_code in _RETRYABLE_STATUSES
            except httpx.HTTPError as error:
                cause = str(error).rstrip(".") or type(error).__name__
                can_retry = True

            if not can_retry or not delays:
                raise BuildFailed(
                    f"Cannot download {name} from {url}: {cause}.",
                    "Check the address, and the proxy and certificate settings. A new run resumes.",
                )
            log.info("Retrying %s: %s", name, cause)
            time.sleep(delays.pop(0))


def _download_from_offset(client: httpx.Client, url: str, name: str, partial: Path, offset: int) -> None:
    headers = {"Accept-Encoding": "identity"}
    if offset > 0:
        headers["Range"] = f"bytes={offset}-"

    with client.stream("GET", url, headers=headers) as response:
        if offset > 0 and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # The file is either complete or wrong. The caller's hash check decides.
        response.raise_for_status()

        # A server may ignore the range and send the whole file.
        size = offset if response.status_code == httpx.codes.PARTIAL_CONTENT else 0
        expected_size = size + int(response.headers.get("Content-Length", 0))
        meter = DownloadMeter(name)
        with partial.open("ab" if size > 0 else "wb") as stream:
            for chunk in response.iter_raw():
                size += stream.write(chunk)
                meter.update(size, max(size, expected_size))
