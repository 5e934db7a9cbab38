"""The user's index, mirror, proxy and certificate settings. No address is built in."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.network.pip_config import PipConfig, pip_config

_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
_MIRROR_LIST = "mirror+file:"


class UvSettings(NamedTuple):
    arguments: list[str]
    env: dict[str, str | None]


def uv_settings(cache: Path) -> UvSettings:
    """Return the arguments and variables that make uv obey pip's settings too. uv's own variables win."""
    pip = pip_config()
    defaults = {
        "UV_CACHE_DIR": str(cache),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_SYSTEM_CERTS": "1",
        "NO_COLOR": "1",
        **_index_variables(pip),
        **_connection_variables(pip),
    }
    env: dict[str, str | None] = {name: value for name, value in defaults.items() if name not in os.environ}
    if pip.cert:
        env["SSL_CERT_FILE"] = pip.cert

    arguments = ["--no-index"] if pip.no_index else []
    return UvSettings(arguments, env)


def _index_variables(pip: PipConfig) -> dict[str, str]:
    """Return pip's indexes as uv's variables. They are not passed as arguments, since they may hold passwords."""
    variables = {}

    uv_has_own_index = any(os.environ.get(name) for name in _UV_INDEX_VARIABLES)
    if not uv_has_own_index:
        if pip.index_url:
            variables["UV_DEFAULT_INDEX"] = pip.index_url
        if pip.extra_index_urls:
            variables["UV_EXTRA_INDEX_URL"] = " ".join(pip.extra_index_urls)
            variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"

    usable_links = [link for link in pip.find_links if "://" in link or Path(link).exists()]
    if usable_links:
        variables["UV_FIND_LINKS"] = ",".join(usable_links)
    return variables


def _connection_variables(pip: PipConfig) -> dict[str, str]:
    variables = {}
    if pip.trusted_hosts:
        variables["UV_INSECURE_HOST"] = " ".join(pip.trusted_hosts)
    if pip.proxy:
        variables["HTTP_PROXY"] = pip.proxy
        variables["HTTPS_PROXY"] = pip.proxy
    return variables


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
        files.append(folder / "uv.toml")
        files.append(folder / "pyproject.toml")

    xdg_folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    platform_folder = os.environ.get("APPDATA") or "/etc"
    files.append(Path(xdg_folder, "uv", "uv.toml"))
    files.append(Path(platform_folder, "uv", "uv.toml"))
    return files


def debian_mirror() -> str:
    """Return the address of the Debian mirror: the configured one, or else the one that apt uses."""
    configured = os.environ.get("ORTBUILD_DEBIAN_MIRROR")
    if configured:
        return configured.rstrip("/")

    mirror = _mirror_of_apt(os.environ.get("APT_CONFIG"))
    if mirror:
        return mirror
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
            return address.rstrip("/")
    return None


def conda_channel() -> str:
    return os.environ.get("ORTBUILD_CONDA_CHANNEL", "conda-forge")
