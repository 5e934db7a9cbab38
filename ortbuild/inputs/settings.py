"""The user's index, mirror, proxy and certificate settings. No address is built in."""

import configparser
import os
import re
import sys
from pathlib import Path

import platformdirs

from ortbuild.errors import MissingPrerequisiteError

_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
APT = Path("/etc/apt")


def pip_settings() -> dict[str, str]:
    """pip's configuration files and variables, in pip's order of precedence."""
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    site = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    folders: list[str | Path] = [*site, "/etc", Path.home() / ".pip", Path.home() / ".config" / "pip"]
    folders += [platformdirs.user_config_dir("pip", appauthor=False, roaming=True), sys.prefix]
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.RawConfigParser()
    if chosen != os.devnull:
        parser.read([*(Path(folder, name) for folder in folders), chosen])
    entries = [entry for part in ("global", "install") if part in parser for entry in parser[part].items()]
    entries += [(key[4:], value) for key, value in os.environ.items() if key.startswith("PIP_") and value]
    return {key.lower().replace("_", "-"): value for key, value in entries}


def uv_settings(cache: Path) -> tuple[list[str], dict[str, str | None]]:
    """Arguments and variables that make uv obey pip's settings too. uv's own variables win."""
    pip = pip_settings()
    arguments: list[str] = []
    env = {"UV_CACHE_DIR": str(cache), "UV_PYTHON_DOWNLOADS": "never", "UV_SYSTEM_CERTS": "1", "NO_COLOR": "1"}
    if not any(os.environ.get(name) for name in _UV_INDEX_VARIABLES):
        # Variables, not arguments, since addresses may hold passwords.
        if index := pip.get("index-url"):
            env["UV_DEFAULT_INDEX"] = index
        if extra := pip.get("extra-index-url", "").split():
            env |= {"UV_EXTRA_INDEX_URL": " ".join(extra), "UV_INDEX_STRATEGY": "unsafe-best-match"}
    if links := [link for link in pip.get("find-links", "").split() if "://" in link or Path(link).exists()]:
        env["UV_FIND_LINKS"] = ",".join(links)
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        arguments.append("--no-index")
    if trusted := pip.get("trusted-host"):
        env["UV_INSECURE_HOST"] = " ".join(trusted.split())
    if proxy := pip.get("proxy"):
        env |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
    ours: dict[str, str | None] = {name: value for name, value in env.items() if name not in os.environ}
    return arguments, ours | ({"SSL_CERT_FILE": pip["cert"]} if "cert" in pip else {})


def index_settings_text() -> str:
    """Wherever an index's address, and so its login, may be written."""
    pip = pip_settings()
    texts = [pip.get(key, "") for key in ("index-url", "extra-index-url", "find-links")]
    texts += [os.environ.get(name, "") for name in _UV_INDEX_VARIABLES]
    return " ".join(
        texts + [file.read_text(encoding="utf-8", errors="replace") for file in _uv_files() if file.is_file()]
    )


def _uv_files() -> list[Path]:
    """uv leaves credentials out of the addresses that it reports, so they are looked up where it found them."""
    files = [folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in ("uv.toml", "pyproject.toml")]
    homes = [os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", os.environ.get("APPDATA") or "/etc"]
    return [Path(os.environ.get("UV_CONFIG_FILE", "")), *files, *(Path(home, "uv", "uv.toml") for home in homes)]


def debian_mirror() -> str:
    if mirror := os.environ.get("ORTBUILD_DEBIAN_MIRROR"):
        return mirror.rstrip("/")
    for file in [APT / "sources.list", *sorted(APT.glob("sources.list.d/*"))]:
        text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        # Many vendors' repositories end in /debian too, but they have no `main` of a Debian release.
        for entry in re.findall(r"^deb .*|^URIs:.*(?:\n.+)*", text, re.MULTILINE):
            found = re.search(r"(https?://[^/\s]+(?:/\S+)?/debian)/?\s", entry)
            if found and re.search(r"\bmain\b", entry) and "raspberrypi" not in found[1]:
                return found[1]
    raise MissingPrerequisiteError(
        "No Debian mirror is set, and this machine's apt sources name none.",
        "Set ORTBUILD_DEBIAN_MIRROR to a mirror's address: the folder that holds pool/ and dists/.",
    )


def conda_channel() -> str:
    return os.environ.get("ORTBUILD_CONDA_CHANNEL", "conda-forge")
