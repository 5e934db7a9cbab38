"""Wheels for any target, resolved by uv, or by pip where uv has no such platform."""

import re
import sys
import tomllib
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import uv
from packaging.utils import parse_wheel_filename

from ortbuild import process
from ortbuild.binary.wheel import unpack_wheel
from ortbuild.errors import BadInput, BuildFailed
from ortbuild.files import file_hash
from ortbuild.inputs.download import download
from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.settings import uv_settings
from ortbuild.store import Store
from ortbuild.targets import Target, numbers

_UV_GLIBC_MINORS = (17, 28, *range(31, 41))


class NoWheel(BadInput):
    """The index answered, and has nothing that fits."""

    def __init__(self, requirements: Sequence[str | Path], target: Target, python: str, cause: str) -> None:
        super().__init__(
            f"No wheel of {', '.join(map(str, requirements))} fits {target.name} with Python {python}:\n{cause}",
            "Choose another version or `python`, or add an index that has such a wheel to pip's settings.",
        )


@dataclass(frozen=True)
class StoredWheel:
    name: str
    """The wheel's file name, which its place in the store lacks."""
    path: Path
    sha256: str

    @classmethod
    def of(cls, file: Path) -> Self:
        return cls(file.name, file, file_hash(file))

    def unpacked(self, store: Store) -> Path:
        """Checked and unpacked once. Read-only by agreement."""
        return store.tree(f"wheel-{self.sha256[:24]}", lambda tree: unpack_wheel(self.path, tree, self.name))


def fetch_wheels(
    fetcher: Fetcher,
    label: str,
    requirements: Sequence[str],
    target: Target,
    python: str,
    *,
    dependencies: bool = True,
    fresh_for: float = 0,
) -> list[StoredWheel]:
    def resolve() -> list[Pin]:
        return resolve_wheels(fetcher, requirements, target, python, dependencies=dependencies)

    return pinned_wheels(fetcher, label, [sorted(requirements), dependencies], resolve, target, python, fresh_for)


def pinned_wheels(
    fetcher: Fetcher,
    label: str,
    request: object,
    resolve: Callable[[], list[Pin]],
    target: Target,
    python: str,
    fresh_for: float = 0,
) -> list[StoredWheel]:
    label = f"{label} ({f'host {target.system}' if target.is_host else target.name}, Python {python})"
    pins = fetcher.pins(label, [request, target.platform_tags()[0]], resolve, fresh_for=fresh_for)
    return [fetch_wheel(fetcher, pin, target, python, resolve) for pin in pins]


def fetch_wheel(
    fetcher: Fetcher, pin: Pin, target: Target, python: str, resolve: Callable[[], object] = list
) -> StoredWheel:
    """`resolve` repeats the request that gave the pin, which may know places that the index does not."""

    def locate() -> str:
        with suppress(NoWheel):
            resolve_wheels(fetcher, [f"{pin.name}=={pin.version}"], target, python, dependencies=False)
        if pin.sha256 not in fetcher.addresses:
            with suppress(NoWheel):
                resolve()
        if pin.sha256 not in fetcher.addresses:
            raise BuildFailed(
                f"The index has no file of {pin.name} {pin.version} with the pinned sha256 {pin.sha256}.",
                "Check the index. Change the pin only if you know why the file changed.",
            )
        return fetcher.addresses[pin.sha256]

    return StoredWheel(pin.file or pin.name, fetcher.file(pin, locate), pin.sha256 or "")


def run_uv(store: Store, *arguments: str | Path) -> None:
    """Run a uv command that needs no index."""
    env = {"UV_CACHE_DIR": str(store.area("indexes") / "uv"), "UV_PYTHON_DOWNLOADS": "never"}
    process.run([uv.find_uv_bin(), "--no-config", "--offline", *arguments], env=env)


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
    if target.arch == "armv7l":
        options += [*lines, *(f"--requirement={file}" for file in files)]
        options += for_pip
        pins = _resolve_with_pip(fetcher, requirements, target, python, options, without)
        return [pin for pin in pins if pin.name not in without]
    arguments, env = uv_settings(fetcher.store.area("indexes") / "uv")
    env["MACOSX_DEPLOYMENT_TARGET"] = target.macos
    command = [uv.find_uv_bin(), "pip", "compile", "-", *files, "--format", "pylock.toml", "--python", sys.executable]
    command += ["--python-platform", _uv_platform(target), "--no-sources", *options, *arguments]
    with fetcher.store.scratch() as scratch:
        if without:
            (scratch / "excludes.txt").write_text("\n".join(without), encoding="utf-8")
            command += ["--excludes", (scratch / "excludes.txt").as_uri()]
        result = process.run(command, env=env, stdin="\n".join(lines), check=False)
    if result.returncode:
        raise _failure(result.stderr, "No solution found", requirements, target, python)
    packages = tomllib.loads(result.stdout).get("packages", [])
    return [_best_wheel(fetcher, package, target, python) for package in packages]


def _failure(output: str, refusal: str, requirements: Sequence[str | Path], target: Target, python: str) -> Exception:
    cause = process.last_lines(re.sub(r"(?m)^WARNING: Location .*\n", "", output))
    if refusal in output and "Retrying (" not in output:
        return NoWheel(requirements, target, python, cause)
    if re.search(r"parse requirement|Error parsing|Invalid requirement|Unexpected '|Building source dist", output):
        return BadInput(f"Cannot use the requirements:\n{cause}", "Name packages that have wheels, or local wheels.")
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
    for wheel in [*package.get("wheels", []), *filter(None, [package.get("archive")])]:
        url = wheel.get("url") or Path(wheel["path"]).absolute().as_uri()
        name = unquote(urlsplit(url).path.rpartition("/")[2])
        sha256 = wheel.get("hashes", {}).get("sha256", "")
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
