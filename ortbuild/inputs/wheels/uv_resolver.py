"""Resolves wheels with `uv pip compile`."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import tomli
import uv
from packaging.utils import parse_wheel_filename

from ortbuild import process
from ortbuild.errors import BadInput, BuildFailed
from ortbuild.inputs.fetcher import Fetcher, Pin, Pins
from ortbuild.inputs.network.download import download
from ortbuild.inputs.network.settings import uv_settings
from ortbuild.inputs.network.urls import file_name_of, is_local
from ortbuild.inputs.wheels.from_source import FOR_DEPENDENCIES, NATIVE_PACKAGE_FIX
from ortbuild.inputs.wheels.markers import marker_environment
from ortbuild.inputs.wheels.request import NoWheel, WheelRequest, resolver_error
from ortbuild.store import Store
from ortbuild.targets import host, numbers

_OLDEST_PYTHON_MINOR = 8

_SOURCE_ONLY = re.compile(r"Wheels\s+are\s+required\s+for\s+`([\w.-]+)`")

_Package = dict[str, Any]
"""An entry of `packages` in a pylock.toml file."""


class _IndexFile(NamedTuple):
    name: str
    url: str
    sha256: str
    """Empty if the index gives no hash."""


def resolve_with_uv(fetcher: Fetcher, request: WheelRequest) -> list[Pin]:
    platform = request.target.platform.uv_platform()
    with fetcher.store.scratch() as scratch:
        if platform and request.target.architecture.has_published_packages:
            packages, source_only = _compile_with_sdists(fetcher.store, request, platform, scratch)
        else:
            packages, source_only = _compile_by_markers(fetcher.store, request, scratch), []

    pins = []
    for package in packages:
        _note_addresses(fetcher, package, request)
        if package["name"] in source_only and not package.get("wheels"):
            pins.append(_pin_file(fetcher, package, _index_file(package["sdist"], request)))
        else:
            pins.append(_pin_best_wheel(fetcher, package, request))
    return pins


def _file_options(request: WheelRequest, scratch: Path) -> list[str]:
    """Write what uv takes only from files, and return the options that name them."""
    options = request.requirement_files()
    for option, lines in (("excludes", request.excluded), ("constraints", request.constraints)):
        if lines:
            file = scratch / f"{option}.txt"
            file.write_text("\n".join(lines), encoding="utf-8")
            options += [f"--{option}", file.as_uri()]
    if request.preferred:  # uv keeps the versions in the file that it is to write
        earlier_file = scratch / "pylock.toml"
        earlier_file.write_text(_as_pylock(request.preferred), encoding="utf-8")
        options += ["--output-file", str(earlier_file)]
    return options


def _as_pylock(pins: Pins) -> str:
    lines = ['lock-version = "1.0"', 'created-by = "ortbuild"']
    for pin in pins:
        lines += ["[[packages]]", f"name = {json.dumps(pin.name)}", f"version = {json.dumps(pin.version)}"]
    return "\n".join(lines)


def find_addresses_for_any_system(fetcher: Fetcher, pin: Pin) -> None:
    """Note the URLs of all wheels of a release, whichever system and Python they are for.

    This serves a wheel that is wanted only for the files in it.
    """
    _, host_minor = numbers(host().python)
    # uv lists the wheels for the given Python and later ones, and refuses a Python that the release has dropped.
    for minor in range(_OLDEST_PYTHON_MINOR, host_minor + 1):
        request = WheelRequest([f"{pin.name}=={pin.version}"], host(), python=f"3.{minor}", dependencies=False)
        try:
            packages = _compile(fetcher.store, request, ["--universal"], env={})
        except NoWheel:
            continue

        for package in packages:
            _note_addresses(fetcher, package, request)
        return


def _compile_by_markers(store: Store, request: WheelRequest, scratch: Path) -> list[_Package]:
    """Resolve for a platform that uv has no name for, such as 32-bit Arm. It takes the markers only from a project."""
    values = marker_environment(request.target, request.python)
    markers = json.dumps([" and ".join(f"{name} == '{value}'" for name, value in values.items())])
    project = f"[tool.uv]\nenvironments = {markers}\nrequired-environments = {markers}\n"
    (scratch / "pyproject.toml").write_text(project, encoding="utf-8")

    env: dict[str, str | None] = {"UV_NO_CONFIG": None, "UV_CONFIG_FILE": None}  # they would hide the project
    # The index with this platform's wheels and the usual one list the same projects.
    env["UV_INDEX_STRATEGY"] = os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match")
    if any(option.startswith("--index-url") for option in request.options):
        env |= {"UV_DEFAULT_INDEX": None, "UV_INDEX_URL": None}

    while True:
        options = ["--universal", "--project", str(scratch), *_file_options(request, scratch)]
        packages = _compile(store, request, options, env)
        # Markers do not tell glibc from musl, nor one version of it from another.
        unfit = [package for package in packages if package.get("wheels") and not _ranked_wheels(package, request)]
        if not unfit:
            return packages
        request = request.constrained_by([f"{package['name']}!={package['version']}" for package in unfit])


def _compile_with_sdists(
    store: Store, request: WheelRequest, platform: str, scratch: Path
) -> tuple[list[_Package], list[str]]:
    """Return the packages, and the names of those that had to be allowed as source. Only these ever run code here."""
    options = ["--python-platform", platform, *_file_options(request, scratch)]
    source_only: list[str] = []
    while True:
        as_source = [f"--no-binary={name}" for name in source_only]
        try:
            return _compile(store, request, [*options, *as_source], env={}), source_only
        except NoWheel as error:
            names = [name for name in _SOURCE_ONLY.findall(error.message) if name not in source_only]
            if not request.takes_sdists or not names or "matching" in error.message:
                raise
            source_only += names
        except (BadInput, BuildFailed) as error:
            if not source_only:
                raise
            message = f"{source_only[-1]} is published as source only, and cannot be built. {error.message}"
            raise BadInput(message, NATIVE_PACKAGE_FIX) from error


def _compile(store: Store, request: WheelRequest, options: Sequence[str], env: process.Environment) -> list[_Package]:
    settings = uv_settings(store.area("indexes") / "uv")
    env = {**settings.env, **FOR_DEPENDENCIES, "MACOSX_DEPLOYMENT_TARGET": request.target.macos, **env}

    command = [uv.find_uv_bin(), "pip", "compile", "-", "--format", "pylock.toml"]
    command += ["--python", sys.executable, "--no-sources"]
    command.append("--refresh")  # an index may let its pages be cached for long after a new release
    command += ["--python-version", request.python, "--only-binary", ":all:", *options, *settings.arguments]
    if not request.dependencies:
        command.append("--no-deps")
    if "--pre" in request.options:  # uv takes it only here
        command.append("--pre")
    result = process.run(command, env=env, stdin="\n".join(request.requirement_lines()), check=False)
    if result.returncode != 0:
        raise resolver_error(request, result.stderr)

    pylock = tomli.loads(result.stdout)
    return list(pylock.get("packages", []))


def _files_of(package: _Package, request: WheelRequest) -> list[_IndexFile]:
    entries = list(package.get("wheels", []))
    if package.get("archive"):
        entries.append(package["archive"])
    return [_index_file(entry, request) for entry in entries]


def _index_file(entry: dict[str, Any], request: WheelRequest) -> _IndexFile:
    url = entry.get("url") or Path(entry["path"]).absolute().as_uri()
    sha256 = entry.get("hashes", {}).get("sha256", "")
    return _IndexFile(file_name_of(url), _with_login(url, request), sha256)


def _with_login(url: str, request: WheelRequest) -> str:
    """Put back the login that the request has for the URL's server. uv leaves it out of what it reports."""
    address = urlsplit(url)
    for word in " ".join(request.requirement_lines()).split():
        if "://" not in word:
            continue
        given = urlsplit(word)
        login, _, server = given.netloc.rpartition("@")
        if login and given.scheme == address.scheme and server == address.netloc:
            return address._replace(netloc=given.netloc).geturl()
    return url


def _note_addresses(fetcher: Fetcher, package: _Package, request: WheelRequest) -> None:
    for file in _files_of(package, request):
        if file.sha256:
            fetcher.addresses[file.sha256] = file.url


def _pin_best_wheel(fetcher: Fetcher, package: _Package, request: WheelRequest) -> Pin:
    wheels = _ranked_wheels(package, request)
    if not wheels:
        cause = "It comes as source only, or for other systems."
        raise NoWheel([package["name"]], request.target, request.python, cause)
    wheel = wheels[0]

    # A file on an index that has changed under its name must not get into a lock unasked.
    is_from_an_index = not is_local(wheel.url) and "archive" not in package
    for pin in request.preferred:
        if pin.file == wheel.name and is_from_an_index and package["name"] not in request.hashes:
            return pin

    pin = _pin_file(fetcher, package, wheel)
    if is_local(wheel.url) and package["name"] not in request.hashes:
        fetcher.local_wheels.add(str(pin.sha256))
    return pin


def _pin_file(fetcher: Fetcher, package: _Package, file: _IndexFile) -> Pin:
    sha256 = file.sha256 or download(fetcher.store, file.url, file.name, expected=None).name
    fetcher.addresses[sha256] = file.url
    return Pin(name=package["name"], version=package["version"], file=file.name, sha256=sha256)


def _ranked_wheels(package: _Package, request: WheelRequest) -> list[_IndexFile]:
    """Return the wheels that fit the target, the best first. As in pip, one whose hash the user lists leads."""
    preferred_tags = request.target.wheel_tags(request.python)
    rank_of = {tag: rank for rank, tag in enumerate(preferred_tags)}
    listed_hashes = request.hashes.get(package["name"], ())
    preferred_files = {pin.file for pin in request.preferred}

    ranked_wheels = []
    for file in _files_of(package, request):
        if not file.name.endswith(".whl"):
            continue
        *_, tags = parse_wheel_filename(file.name)
        is_unlisted = file.sha256 not in listed_hashes
        for tag in tags:
            if tag in rank_of:
                ranked_wheels.append((is_unlisted, file.name not in preferred_files, rank_of[tag], file))
    return [file for *_, file in sorted(ranked_wheels)]
