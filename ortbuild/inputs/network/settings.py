"""The user's index, mirror, proxy and certificate settings. No address is built in."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.network.pip_config import pip_config

_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
_MIRROR_LIST = "mirror+file:"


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
        "HTTP_PROXY": pip.proxy,
        "HTTPS_PROXY": pip.proxy,
    }
    uv_has_own_index = any(os.environ.get(name) for name in _UV_INDEX_VARIABLES)
    if not uv_has_own_index:  # indexes are not passed as arguments, since they may hold passwords
        defaults["UV_DEFAULT_INDEX"] = pip.index_url
        if pip.extra_index_urls:
            defaults["UV_EXTRA_INDEX_URL"] = " ".join(pip.extra_index_urls)
            defaults["UV_INDEX_STRATEGY"] = "unsafe-best-match"

    env: dict[str, str | None] = {name: value for name, value in defaults.items() if value and name not in os.environ}
    if pip.cert:
        env["SSL_CERT_FILE"] = pip.cert

    arguments = ["--no-index"] if pip.no_index else []
    return UvSettings(arguments, env)


def package_indexes() -> list[object]:
    """Return the settings that say where wheels come from."""
    pip = pip_config()
    of_uv = [os.environ.get(name) for name in (*_UV_INDEX_VARIABLES, "UV_FIND_LINKS", "UV_CONFIG_FILE")]
    return [pip.index_url, pip.extra_index_urls, pip.find_links, pip.no_index, of_uv]


def index_settings_text() -> str:
    """Return the text of every setting that may hold an index's address, and with it a login.

    uv leaves credentials out of the addresses that it reports, so they have to be looked up where it found them.
    """
    pip = pip_config()
    texts = [pip.index_url, *pip.extra_index_urls, *pip.find_links]
    texts += [os.environ.get(name, "") for name in _UV_INDEX_VARIABLES]
    for file in _uv_config_files():
        if file.is_file():
            texts.append(file.read_text(encoding="utf-8", errors="replace"))
    return " ".join(texts)


def _uv_config_files() -> list[Path]:
    """Return the places where uv looks for its configuration."""
    files = [Path(os.environ.get("UV_CONFIG_FILE", ""))]
    for folder in [Path.cwd(), *Path.cwd().parents]:
        files += [folder / "uv.toml", folder / "pyproject.toml"]

    xdg_folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    platform_folder = os.environ.get("APPDATA") or "/etc"
    return [*files, Path(xdg_folder, "uv", "uv.toml"), Path(platform_folder, "uv", "uv.toml")]


def debian_mirror() -> str:
    """Return the address of the Debian mirror: the configured one, or else the one that apt uses."""
    mirror = os.environ.get("ORTBUILD_DEBIAN_MIRROR") or _mirror_of_apt(os.environ.get("APT_CONFIG"))
    if mirror:
        return mirror.rstrip("/")
    raise MissingPrerequisiteError(
        "No Debian mirror is set, and this machine's apt knows none.",
        "Set ORTBUILD_DEBIAN_MIRROR to a mirror's address: the folder that holds pool/ and dists/. "
        "On Debian, `apt-get update` is enough.",
    )


@cache
def _mirror_of_apt(_configuration: str | None) -> str | None:
    """Ask apt for a repository whose own Release file says that it is Debian's main archive."""
    apt = process.find_tool("apt-get")
    if not apt:
        return None
    command = [apt, "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian", "Component: main"]
    for address in process.run(command, check=False).stdout.split():
        if address.startswith(_MIRROR_LIST):  # a file with one mirror on each line
            listed = Path(address.removeprefix(_MIRROR_LIST)).read_text(encoding="utf-8")
            address = next((line.split()[0] for line in listed.splitlines() if line.startswith("http")), "")
        if address.startswith(("http:", "https:")):
            return address
    return None


def conda_channel() -> str:
    return os.environ.get("ORTBUILD_CONDA_CHANNEL", "conda-forge")
