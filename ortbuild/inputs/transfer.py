"""Moving bytes from an address into a file, with retries, and with the user's logins, proxy and certificates."""

import os
import re
import shutil
import ssl
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx

from ortbuild.errors import BuildFailed
from ortbuild.inputs.settings import index_settings_text, pip_settings
from ortbuild.progress import Meter, log

RETRY_DELAYS = (0.5, 1, 2, 4)
_PASSING = {408, 425, 429, 500, 502, 503, 504}


def transfer(url: str, name: str, partial: Path) -> bool:
    """Complete `partial`, and tell whether that took more than one piece."""
    if url.startswith("file:"):
        local = Path(url2pathname(urlsplit(url).path))
        if not local.is_file():
            raise BuildFailed(f"Cannot get {name}: there is no file {local}.", "Check the address.")
        shutil.copyfile(local, partial)
        return False
    resumed = False
    delays = list(RETRY_DELAYS)
    with _client(url) as client:
        while True:
            had = partial.stat().st_size if partial.exists() else 0
            resumed |= had > 0
            try:
                _request(client, url, name, partial, had)
                return resumed
            except httpx.HTTPStatusError as error:
                cause = f"the server answered {error.response.status_code}"
                final = error.response.status_code not in _PASSING
            except httpx.HTTPError as error:
                cause, final = str(error).rstrip(".") or type(error).__name__, False
            if final or not delays:
                raise BuildFailed(
                    f"Cannot download {name} from {url}: {cause}.",
                    "Check the address, and the proxy and certificate settings. A new run resumes.",
                )
            log.info("Retrying %s: %s", name, cause)
            time.sleep(delays.pop(0))


def _request(client: httpx.Client, url: str, name: str, partial: Path, had: int) -> None:
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={had}-"} if had else {})
    with client.stream("GET", url, headers=headers) as response:
        if had and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # already whole, or wrong: the hash decides
        response.raise_for_status()
        done = had if response.status_code == httpx.codes.PARTIAL_CONTENT else 0
        total, meter = done + int(response.headers.get("Content-Length", 0)), Meter(name, in_bytes=True)
        with partial.open("ab" if done else "wb") as sink:
            for chunk in response.iter_raw():
                done += sink.write(chunk)
                meter.update(done, max(done, total))


def _client(url: str) -> httpx.Client:
    pip, address = pip_settings(), httpx.URL(url)
    context = httpx.create_ssl_context()
    context.load_default_certs()
    for bundle in filter(None, (pip.get("cert"), os.environ.get("REQUESTS_CA_BUNDLE"))):
        context.load_verify_locations(bundle)
    if identity := pip.get("client-cert") or os.environ.get("SSL_CLIENT_CERT"):
        context.load_cert_chain(identity)
    trusted = {address.host, address.netloc.decode()} & set(pip.get("trusted-host", "").split())
    verify: ssl.SSLContext | bool = False if trusted else context
    return httpx.Client(
        auth=_credentials(address), verify=verify, proxy=pip.get("proxy"), follow_redirects=True, timeout=60
    )


def _credentials(address: httpx.URL) -> httpx.Auth | None:
    """Those in the address, else those of an index on the same server, else netrc's."""
    for known in [
        address,
        *map(httpx.URL, re.findall(r"https?://[^\s/@\"']+@[\w.-]+(?::\d+)?", index_settings_text())),
    ]:
        if known.username and (known.scheme, known.netloc) == (address.scheme, address.netloc):
            return httpx.BasicAuth(known.username, known.password)
    with suppress(FileNotFoundError):
        return httpx.NetRCAuth(os.environ.get("NETRC"))
    return None
