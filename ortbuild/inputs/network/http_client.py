"""An HTTP client that uses the user's logins, proxy and certificates."""

import os
import re
import ssl

import httpx

from ortbuild.inputs.network.pip_config import PipConfig, pip_config
from ortbuild.inputs.network.settings import index_settings_text

_TIMEOUT_SECONDS = 60
_URL_WITH_LOGIN = re.compile(r"https?://[^\s/@\"']+@[\w.-]+(?::\d+)?")


def client_for(url: str) -> httpx.Client:
    pip = pip_config()
    address = httpx.URL(url)
    is_trusted = address.host in pip.trusted_hosts or address.netloc.decode() in pip.trusted_hosts
    return httpx.Client(
        auth=_credentials(address),
        verify=False if is_trusted else _ssl_context(pip),
        proxy=pip.proxy or None,
        follow_redirects=True,
        timeout=_TIMEOUT_SECONDS,
    )


def _ssl_context(pip: PipConfig) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    context.load_default_certs()
    for ca_bundle in (pip.cert, os.environ.get("REQUESTS_CA_BUNDLE")):
        if ca_bundle:
            context.load_verify_locations(ca_bundle)

    client_certificate = pip.client_cert or os.environ.get("SSL_CLIENT_CERT")
    if client_certificate:
        context.load_cert_chain(client_certificate)
    return context


def _credentials(address: httpx.URL) -> httpx.Auth | None:
    """Return the login in the address, or else that of an index on the same server, or else that in .netrc."""
    index_addresses = [httpx.URL(url) for url in _URL_WITH_LOGIN.findall(index_settings_text())]
    for candidate in [address, *index_addresses]:
        is_same_server = candidate.scheme == address.scheme and candidate.netloc == address.netloc
        if candidate.username and is_same_server:
            return httpx.BasicAuth(candidate.username, candidate.password)

    try:
        return httpx.NetRCAuth(os.environ.get("NETRC"))
    except FileNotFoundError:
        return None
