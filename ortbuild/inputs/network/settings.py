"""The user's index, mirror, proxy and certificate settings. No address is built in."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.network.certificates import certificate_bundle
from ortbuild.inputs.network.pip_config import pip_config
from ortbuild.inputs.network.urls import location_url

UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
_MIRROR_LIST = "mirror+file:"
# A comma in a login parts nothing. Half a password would no longer be known as one, and would be printed.
_SEPARATOR = re.compile(r"\n|,(?![^/\s]*@)")
# A space ends a URL, and is part of a folder's name.
_URL = re.compile(r"(\w+://\S+)")


class UvSettings(NamedTuple):
    arguments: list[str]
    env: dict[str, str | None]


def uv_settings(cache: Path) -> UvSettings:
    """Return the arguments and variables that make uv obey pip's settings too. uv's own variables win."""
    pip = pip_config()
    usable_links = [link for link in pip.find_links if "://" in link or Path(link).exists()]
    defaults = {
        "UV_CACHE_DIR": str(cache),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_SYSTEM_CERTS": "1",
        "NO_COLOR": "1",
        "UV_FIND_LINKS": ",".join(usable_links),
        "UV_INSECURE_HOST": " ".join(pip.trusted_hosts),
        "UV_HTTP_RETRIES": pip.retries,
        "SSL_CLIENT_CERT": pip.client_cert,
    }
    uv_has_own_index = any(os.environ.get(name) for name in UV_INDEX_VARIABLES)
    if not uv_has_own_index:  # indexes are not passed as arguments, since they may hold passwords
        defaults["UV_DEFAULT_INDEX"] = pip.index_url
        if pip.extra_index_urls:
            defaults["UV_EXTRA_INDEX_URL"] = " ".join(pip.extra_index_urls)
            defaults["UV_INDEX_STRATEGY"] = "unsafe-best-match"

    env: dict[str, str | None] = {name: value for name, value in defaults.items() if value and name not in os.environ}
    env |= connection_variables()

    arguments = ["--no-index"] if pip.no_index else []
    return UvSettings(arguments, env)


def connection_variables() -> dict[str, str]:
    """Return the variables that give uv and the conda solver the proxy and the certificates of every other download."""
    variables = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), pip_config().proxy)
    variables["SSL_CERT_FILE"] = certificate_bundle() or ""
    return {name: value for name, value in variables.items() if value}


def client_certificate() -> str | None:
    return pip_config().client_cert or os.environ.get("SSL_CLIENT_CERT") or None


def is_trusted_host(url: str) -> bool:
    """Return whether the user wants this server's certificate to go unchecked."""
    address = urlsplit(url)
    trusted = [*pip_config().trusted_hosts, *os.environ.get("UV_INSECURE_HOST", "").split()]
    return address.hostname in trusted or address.netloc.rpartition("@")[2] in trusted


def package_indexes() -> list[object]:
    """Return the settings that say where wheels come from."""
    pip = pip_config()
    of_uv = [os.environ.get(name) for name in (*UV_INDEX_VARIABLES, "UV_FIND_LINKS", "UV_CONFIG_FILE")]
    return [pip.index_url, pip.extra_index_urls, pip.find_links, pip.no_index, of_uv]


def debian_mirrors() -> list[str]:
    """Return the addresses of the Debian mirrors: the configured ones, or else those that apt uses."""
    mirrors = _addresses_in("ORTBUILD_DEBIAN_MIRROR") or _mirrors_of_apt(os.environ.get("APT_CONFIG"))
    if mirrors:
        return mirrors
    raise MissingPrerequisiteError(
        "No Debian mirror is set, and this machine's apt knows none.",
        "Set ORTBUILD_DEBIAN_MIRROR to a mirror's address: the folder that holds pool/ and dists/. "
        "On Debian, `apt-get update` is enough.",
    )


@cache
def _mirrors_of_apt(_configuration: str | None) -> list[str]:
    """Ask apt for the repositories whose own Release file says that they are Debian's main archive."""
    apt = process.find_tool("apt-get")
    if not apt:
        return []
    command = [apt, "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian", "Component: main"]
    addresses = process.run(command, check=False).stdout.split()
    for listed in [address for address in addresses if address.startswith(_MIRROR_LIST)]:
        lines = Path(listed.removeprefix(_MIRROR_LIST)).read_text(encoding="utf-8").splitlines()
        addresses += [line.split()[0] for line in lines if line.strip()]
    return list(dict.fromkeys(address.rstrip("/") for address in addresses if address.startswith(("http:", "https:"))))


def archives() -> list[str]:
    """Return the addresses of the team's folders in which each file has its SHA-256 as its name."""
    return _addresses_in("ORTBUILD_ARCHIVE")


def _addresses_in(variable: str) -> list[str]:
    parts = _SEPARATOR.split(os.environ.get(variable, ""))
    locations = [location.strip() for part in parts for location in _URL.split(part)]
    return [location_url(location, [Path.cwd()]).rstrip("/") for location in locations if location]


def conda_channel() -> str:
    return os.environ.get("ORTBUILD_CONDA_CHANNEL") or "conda-forge"
