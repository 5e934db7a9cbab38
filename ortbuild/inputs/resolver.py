"""Wheels for any target, resolved by uv, or by pip where uv has no such platform."""

import re
import sys
import tomllib
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import uv
from packaging.utils import parse_wheel_filename

from ortbuild import process
from ortbuild.errors import BadInput, BuildFailed
from ortbuild.inputs.download import download
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.settings import uv_settings
from ortbuild.targets import Target, host, numbers

_UV_GLIBC_MINORS = (17, 28, *range(31, 41))


class NoWheel(BadInput):
    """The index answered, and has nothing that fits."""

    def __init__(self, requirements: Sequence[str | Path], target: Target, python: str, cause: str) -> None:
        super().__init__(
            f"No wheel of {', '.join(map(str, requirements))} fits {target.name} with Python {python}:\n{cause}",
            "Choose another version or `python`, or add an index that has such a wheel to pip's settings.",
        )


def resolve_wheels(
    fetcher: Fetcher,
    requirements: Sequence[str | Path],
    target: Target,
    python: str,
    *,
    dependencies: bool = True,
    without: Collection[str] = (),
    for_pip: Sequence[str] = (),
) -> list[Pin]:
    """A path is a wheel or a requirements file. Packages in `without` count as present, whoever needs them."""
    if not requirements:
        return []
    options = ["--python-version", python, "--only-binary", ":all:", *([] if dependencies else ["--no-deps"])]
    files = [str(each) for each in requirements if isinstance(each, Path) and each.suffix != ".whl"]
    lines = [each.as_uri() if isinstance(each, Path) else each for each in requirements if str(each) not in files]
    if not target.architecture.has_published_packages:
        options += [*lines, *(f"--requirement={file}" for file in files)]
        options += for_pip
        pins = _resolve_with_pip(fetcher, requirements, target, python, options, without)
        return [pin for pin in pins if pin.name not in without]
    options += ["--python-platform", _uv_platform(target), *files]
    with fetcher.store.scratch() as scratch:
        if without:
            (scratch / "excludes.txt").write_text("\n".join(without), encoding="utf-8")
            options += ["--excludes", (scratch / "excludes.txt").as_uri()]
        packages = _compile(fetcher, requirements, target, python, options, lines)
    return [_best_wheel(fetcher, package, target, python) for package in packages]


def locate_anywhere(fetcher: Fetcher, pin: Pin) -> None:
    """Note the address of a wheel that is wanted for its files alone, whichever system and Python it is for."""
    wanted = [f"{pin.name}=={pin.version}"]
    # uv lists the wheels from the given Python on, and refuses a Python that the release has dropped.
    for python in (f"3.{minor}" for minor in range(8, numbers(host().python)[1] + 1)):
        with suppress(NoWheel):
            options = ["--universal", "--python-version", python, "--only-binary", ":all:", "--no-deps"]
            for package in _compile(fetcher, wanted, host(), python, options, wanted):
                fetcher.addresses |= {sha256: url for _, url, sha256 in _files_of(package) if sha256}
            return


def _compile(
    fetcher: Fetcher,
    requirements: Sequence[str | Path],
    target: Target,
    python: str,
    options: Sequence[str],
    lines: Sequence[str],
) -> list[dict[str, Any]]:
    arguments, env = uv_settings(fetcher.store.area("indexes") / "uv")
    env["MACOSX_DEPLOYMENT_TARGET"] = target.macos
    command = [uv.find_uv_bin(), "pip", "compile", "-", "--format", "pylock.toml", "--python", sys.executable]
    result = process.run([*command, "--no-sources", *options, *arguments], env=env, stdin="\n".join(lines), check=False)
    if result.returncode:
        raise _failure(result.stderr, "No solution found", requirements, target, python)
    return list(tomllib.loads(result.stdout).get("packages", []))


def _files_of(package: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The name, address and hash of each."""
    for wheel in [*package.get("wheels", []), *filter(None, [package.get("archive")])]:
        url = wheel.get("url") or Path(wheel["path"]).absolute().as_uri()
        yield unquote(urlsplit(url).path.rpartition("/")[2]), url, wheel.get("hashes", {}).get("sha256", "")


def _failure(output: str, refusal: str, requirements: Sequence[str | Path], target: Target, python: str) -> Exception:
    cause = process.last_lines(re.sub(r"(?m)^WARNING: Location .*\n", "", output))
    if refusal in output and "Retrying (" not in output:
        return NoWheel(requirements, target, python, cause)
    if re.search(r"parse requirement|Error parsing|Invalid requirement|Unexpected '|Building source dist", output):
        return BadInput(f"Cannot use the requirements:\n{cause}", "Name packages that have wheels, or local wheels.")
    if process.DISK_FULL in output:
        return process.disk_is_full(cause)
    return BuildFailed(
        f"Cannot ask the package index for {', '.join(map(str, requirements))}:\n{cause}",
        "Check the index, proxy and certificate settings, or use --offline after `ortbuild fetch`.",
    )


def _uv_platform(target: Target) -> str:
    if target.os != "linux":
        return f"{target.arch}-{'pc-windows-msvc' if target.os == 'windows' else 'apple-darwin'}"
    if target.libc == "musl":
        return f"{target.arch}-unknown-linux-musl"
    has = numbers(target.glibc or "")[1]
    return f"{target.arch}-manylinux_2_{max((m for m in _UV_GLIBC_MINORS if m <= has), default=17)}"


def _best_wheel(fetcher: Fetcher, package: dict[str, Any], target: Target, python: str) -> Pin:
    rank = {tag: place for place, tag in enumerate(target.wheel_tags(python))}
    choices = []
    for name, url, sha256 in _files_of(package):
        if sha256:
            fetcher.addresses[sha256] = url
        tags = parse_wheel_filename(name)[3] if name.endswith(".whl") else ()
        choices += [(rank[tag], name, url, sha256) for tag in tags if tag in rank]
    if not choices:
        raise NoWheel([package["name"]], target, python, "It comes as source only, or for other systems.")
    _, name, url, sha256 = min(choices)
    if not sha256:  # an index need not give hashes
        sha256 = download(fetcher.store, url, name, None).name
        fetcher.addresses[sha256] = url
    return Pin(name=package["name"], version=package["version"], file=name, sha256=sha256)


def _resolve_with_pip(
    fetcher: Fetcher,
    requirements: Sequence[str | Path],
    target: Target,
    python: str,
    options: list[str],
    without: Collection[str],
) -> Iterator[Pin]:
    platforms = [f"--platform={tag}" for tag in target.platform_tags()]
    with fetcher.store.scratch() as folder, fetcher.store.scratch() as offered:
        # pip cannot be told to leave a dependency out, and would find no armv7 wheel of ONNX Runtime.
        for name in (name for name in without if name.startswith("onnxruntime")):
            _write_empty_wheel(offered, name)
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", str(folder), *platforms]
        command.append(f"--find-links={offered}")
        result = process.run([*command, *options], check=False)
        if result.returncode:
            raise _failure(result.stderr, "No matching distribution", requirements, target, python)
        for file in sorted(folder.glob("*.whl")):
            name, version, *_ = parse_wheel_filename(file.name)
            stored = fetcher.store.adopt(file)
            fetcher.addresses[stored.name] = stored.as_uri()
            yield Pin(name=name, version=str(version), file=file.name, sha256=stored.name)


def _write_empty_wheel(folder: Path, name: str) -> None:
    stem = f"{name.replace('-', '_')}-1.999"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.999\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
