"""TensorRT's headers and libraries for a cross compile. Only JetPack has them, so the recipe says where they are."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from ortbuild.binary.contents import read_binary
from ortbuild.binary.pack import write_tar
from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.files import file_hash, files_under, link_or_copy
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import DAY, Fetcher, Pin
from ortbuild.inputs.locations import unpacked
from ortbuild.recipe.jetpack import JetPackFiles
from ortbuild.runners.ssh import copy_from_device
from ortbuild.store import fingerprint
from ortbuild.targets import Target, numbers

_HEADERS = ("NvInfer*.h", "NvOnnx*.h")
_REQUIRED_HEADERS = {
    "NvInfer.h": "libnvinfer-headers-dev",
    "NvInferVersion.h": "libnvinfer-headers-dev",
    "NvOnnxParser.h": "libnvonnxparsers-dev",
}
_REQUIRED_LIBRARIES = {
    "libnvinfer.so": "libnvinfer",
    "libnvinfer_plugin.so": "libnvinfer-plugin",
    "libnvonnxparser.so": "libnvonnxparsers",
}
"""Each with its package, whose name ends in the major version."""
_ON_THE_BOARD = (
    *(f"usr/include/aarch64-linux-gnu/{pattern}" for pattern in _HEADERS),
    *(f"usr/lib/aarch64-linux-gnu/{name}*" for name in _REQUIRED_LIBRARIES),
)


def tensorrt_files_missing(target: Target) -> MissingPrerequisiteError:
    major = numbers(target.tensorrt or "10")[0]
    return MissingPrerequisiteError(
        f"Cross-compiling TensorRT for {target.name} needs JetPack's TensorRT headers and libraries, "
        "which no package index has.",
        "Say where they are, in one of these ways:\n"
        "  the board, after `sudo apt install tensorrt-dev`:  --set runtime.source.jetpack.device=USER@BOARD\n"
        "  a copy of the board's /usr, or a folder of .debs:  --set runtime.source.jetpack=FOLDER\n"
        "  NVIDIA's .deb files, in the recipe:                jetpack: [{url: URL, sha256: HASH}, ...]\n"
        f"On a Jetson, `apt download {' '.join(_packages(major))} libnvinfer-headers-plugin-dev` gets those files.\n"
        "The recipes jetson-cuda and jetson-cuda-debian build without TensorRT.",
    )


def _packages(major: int) -> list[str]:
    libraries = [f"{package}{major}" for package in _REQUIRED_LIBRARIES.values()]
    return [*libraries, *dict.fromkeys(_REQUIRED_HEADERS.values())]


def fetch_tensorrt(fetcher: Fetcher, places: Sequence[JetPackFiles], target: Target, where: str) -> Path:
    """A folder with `include` and `lib`, which holds nothing of JetPack's but TensorRT."""
    if not places:
        raise tensorrt_files_missing(target)
    folders = [folder for place in places for folder in _as_folders(fetcher, place)]
    files = [file for folder in folders for file in files_under(folder) if file.is_file()]
    chosen = _headers_among(files) | _libraries_among(files, target)
    _require_all(chosen, target, where)

    def fill(home: Path) -> None:
        for name, file in chosen.items():
            (home / name).parent.mkdir(exist_ok=True)
            link_or_copy(file.resolve(), home / name)

    hashes = {name: file_hash(file) for name, file in chosen.items()}
    return fetcher.store.tree(f"tensorrt-{fingerprint(hashes)}", fill)


def _as_folders(fetcher: Fetcher, place: JetPackFiles) -> list[Path]:
    store = fetcher.store
    if place.device:
        archive = _fetch_from_board(fetcher, place.device)
        return [unpacked(store, archive, "jetpack.tar", archive.name)]
    if place.url:
        name = Path(urlsplit(place.url).path).name
        pin = fetcher.note(lock_keys.jetpack_file(name), Pin(name=name, sha256=place.sha256))
        archive = fetcher.file(pin, lambda: str(place.url))
        return [unpacked(store, archive, name, archive.name)]
    path = Path(str(place.path))
    if path.is_dir():
        packages = sorted(path.glob("[!.]*.deb"))
        return [path, *(unpacked(store, package, package.name, file_hash(package)) for package in packages)]
    sha256 = file_hash(path)
    if place.sha256 not in (None, sha256):
        raise BadInput(f"{path} has the sha256 {sha256}, not {place.sha256}.", "Check the file, then correct `sha256`.")
    return [unpacked(store, path, path.name, sha256)]


def _fetch_from_board(fetcher: Fetcher, device: str) -> Path:
    """An archive whose hash depends on the files alone, so that a lock can pin them and any such board can serve."""
    store = fetcher.store

    def copy() -> Path:
        with store.scratch() as scratch:
            copy_from_device(device, _ON_THE_BOARD, scratch / "files")
            write_tar(scratch / "files", scratch / "jetpack.tar")
            return store.adopt(scratch / "jetpack.tar")

    def resolve() -> list[Pin]:
        return [Pin(name="TensorRT on the board", sha256=copy().name)]

    (pin,) = fetcher.pins(lock_keys.BOARD_FILES, device, resolve, fresh_for=DAY)
    return fetcher.file(pin, lambda: copy().as_uri())


def _headers_among(files: Iterable[Path]) -> dict[str, Path]:
    headers = (file for file in files if any(fnmatchcase(file.name, pattern) for pattern in _HEADERS))
    return {f"include/{file.name}": file for file in headers}


def _libraries_among(files: Iterable[Path], target: Target) -> dict[str, Path]:
    """Under the names that a linker looks for. A folder may hold other architectures' and versions' libraries too."""
    major = numbers(target.tensorrt or "")[:1]
    libraries = {}
    for file in files:
        plain_name = file.name.partition(".so")[0] + ".so"
        binary = read_binary(file, target) if plain_name in _REQUIRED_LIBRARIES else None
        if not binary or binary.damage or not binary.suits(target):
            continue
        if numbers(binary.name or "")[:1] == major:
            libraries[f"lib/{plain_name}"] = file
    return libraries


def _require_all(chosen: dict[str, Path], target: Target, where: str) -> None:
    major = numbers(target.tensorrt or "")[0]
    missing = {name: package for name, package in _REQUIRED_HEADERS.items() if f"include/{name}" not in chosen}
    for name, package in _REQUIRED_LIBRARIES.items():
        if f"lib/{name}" not in chosen:
            missing[f"{name}.{major} for {target.arch}"] = f"{package}{major}"
    if missing:
        packages = " ".join(dict.fromkeys(missing.values()))
        raise BadInput(
            f"{where}: JetPack's files lack {', '.join(missing)}.",
            f"Add the files of these packages, or install them on the board: {packages}",
        )
