"""TensorRT's headers and libraries for a cross compile. They come from JetPack's packages, or from a board."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from ortbuild.binary.archives.pack import write_tar
from ortbuild.binary.contents import read_binary
from ortbuild.errors import BadInput, BuildFailed, MissingPrerequisiteError
from ortbuild.files import file_hash, files_under, link_or_copy
from ortbuild.inputs import lock_keys
from ortbuild.inputs.apt import jetson_repository
from ortbuild.inputs.fetcher import DAY, Fetcher, Pin
from ortbuild.inputs.locations import checked_sha256, unpacked
from ortbuild.recipe.jetpack import JetPackFiles
from ortbuild.runners.ssh import copy_from_device
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target, major_version, numbers, series_text
from ortbuild.targets.tables import compatibility_table

_HEADER_PATTERNS = ("NvInfer*.h", "NvOnnx*.h")
# The headers that must be there, each with the Debian package that has it.
_REQUIRED_HEADERS = {
    "NvInfer.h": "libnvinfer-headers-dev",
    "NvInferVersion.h": "libnvinfer-headers-dev",
    "NvInferPlugin.h": "libnvinfer-headers-plugin-dev",
    "NvOnnxParser.h": "libnvonnxparsers-dev",
}
# The same for the libraries. The full name of each package ends in TensorRT's major version.
_REQUIRED_LIBRARIES = {
    "libnvinfer.so": "libnvinfer",
    "libnvinfer_plugin.so": "libnvinfer-plugin",
    "libnvonnxparser.so": "libnvonnxparsers",
}
_PATTERNS_ON_THE_BOARD = (
    *(f"usr/include/aarch64-linux-gnu/{pattern}" for pattern in _HEADER_PATTERNS),
    *(f"usr/lib/aarch64-linux-gnu/{name}*" for name in _REQUIRED_LIBRARIES),
)


def _package_names(target: Target) -> list[str]:
    major = major_version(target.tensorrt or "10")
    libraries = [f"{package}{major}" for package in _REQUIRED_LIBRARIES.values()]
    return [*libraries, *dict.fromkeys(_REQUIRED_HEADERS.values())]


def _missing_error(target: Target, cause: str, first_fix: str = "") -> MissingPrerequisiteError:
    return MissingPrerequisiteError(
        f"Cross-compiling TensorRT for {target.name} needs JetPack's TensorRT headers and libraries. {cause}",
        f"{first_fix}You can say where they are, in one of these ways:\n"
        f"  a mirror of NVIDIA's Jetson apt repository:        {jetson_repository.MIRROR_VARIABLE}=URL\n"
        "  the board, after `sudo apt install tensorrt-dev`:  --set runtime.source.jetpack.device=USER@BOARD\n"
        "  a copy of the board's /usr, or a folder of .debs:  --set runtime.source.jetpack=FOLDER\n"
        "  NVIDIA's .deb files, in the recipe:                jetpack: [{url: URL, sha256: HASH}, ...]\n"
        f"On a Jetson, `apt download {' '.join(_package_names(target))}` gets those files.\n"
        "The recipes jetson-cuda and jetson-cuda-debian build without TensorRT.",
    )


def fetch_tensorrt(fetcher: Fetcher, locations: Sequence[JetPackFiles], target: Target, origin: str) -> Path:
    """Return a folder with `include` and `lib`, which holds TensorRT and nothing else of JetPack.

    `origin` is where the recipe names the locations, for an error message.
    """
    folders = [] if locations else _fetch_from_repository(fetcher, target)
    for location in locations:
        folders += _fetch_folders(fetcher, location)
    files = [file for folder in folders for file in files_under(folder) if file.is_file()]

    home_files = _files_of_home(files, target)
    _check_nothing_is_missing(home_files, target, origin)

    def fill(home: Path) -> None:
        for name, file in home_files.items():
            (home / name).parent.mkdir(exist_ok=True)
            link_or_copy(file.resolve(), home / name)

    hashes = {name: file_hash(file) for name, file in home_files.items()}
    return fetcher.store.tree(f"tensorrt-{fingerprint(hashes)}", fill)


def _fetch_from_repository(fetcher: Fetcher, target: Target) -> list[Path]:
    series = series_text(target.tensorrt)
    suites = {suite.tensorrt: suite.name for suite in compatibility_table().jetson_suites if suite.tensorrt}
    if series not in suites:
        known = " and ".join(suites)
        raise _missing_error(target, f"ortbuild knows where NVIDIA publishes TensorRT {known}, and not `{series}`.")
    try:
        packages = jetson_repository.fetch_packages(fetcher, suites[series], _package_names(target), series)
    except BuildFailed as error:
        raise _missing_error(target, error.message, f"{error.fix}\n") from error
    return [unpacked(fetcher.store, package, "package.deb", package.name) for package in packages]


def _fetch_folders(fetcher: Fetcher, location: JetPackFiles) -> list[Path]:
    """Return folders that hold the location's files, with every archive unpacked."""
    store = fetcher.store
    if location.device:
        archive = _fetch_from_board(fetcher, location.device)
        return [unpacked(store, archive, "jetpack.tar", archive.name)]

    if location.url:
        url = location.url
        name = Path(urlsplit(url).path).name
        pin = fetcher.record_pin(lock_keys.jetpack_file(name), Pin(name=name, sha256=location.sha256))
        archive = fetcher.file(pin, lambda: url)
        return [unpacked(store, archive, name, archive.name)]

    path = Path(str(location.path))
    if path.is_dir():
        packages = sorted(path.glob("[!.]*.deb"))
        return [path, *(_unpack_local_archive(store, package) for package in packages)]
    return [_unpack_local_archive(store, path, location.sha256)]


def _unpack_local_archive(store: Store, archive: Path, expected_sha256: str | None = None) -> Path:
    return unpacked(store, archive, archive.name, checked_sha256(archive, expected_sha256))


def _fetch_from_board(fetcher: Fetcher, device: str) -> Path:
    """Return an archive of the board's TensorRT files.

    Its hash depends on the files alone, so a lock can pin them, and any board that has the same ones can serve.
    """
    store = fetcher.store

    def copy_into_store() -> Path:
        with store.scratch() as scratch:
            copy_from_device(device, _PATTERNS_ON_THE_BOARD, scratch / "files")
            write_tar(scratch / "files", scratch / "jetpack.tar")
            return store.adopt(scratch / "jetpack.tar")

    def resolve() -> list[Pin]:
        return [Pin(name="TensorRT on the board", sha256=copy_into_store().name)]

    (pin,) = fetcher.pins(lock_keys.BOARD_FILES, device, resolve, max_age=DAY)
    return fetcher.file(pin, lambda: copy_into_store().as_uri())


def _files_of_home(files: Iterable[Path], target: Target) -> dict[str, Path]:
    """Return TensorRT's files, by their path in the home folder. A library gets the name that a linker looks for."""
    home_files = {}
    for file in files:
        stem, _, _version = file.name.partition(".so")
        if any(fnmatchcase(file.name, pattern) for pattern in _HEADER_PATTERNS):
            home_files[f"include/{file.name}"] = file
        elif f"{stem}.so" in _REQUIRED_LIBRARIES and _suits_target(file, target):
            home_files[f"lib/{stem}.so"] = file
    return home_files


def _suits_target(library: Path, target: Target) -> bool:
    """A folder may hold the libraries of other architectures and other TensorRT versions too."""
    binary = read_binary(library, target)
    if not binary or binary.damage or not binary.suits(target):
        return False
    return _major_version(binary.name) == _major_version(target.tensorrt)


def _major_version(text: str | None) -> int | None:
    """Return the first number in a version or a soname."""
    parts = numbers(text or "")
    return parts[0] if parts else None


def _check_nothing_is_missing(home_files: dict[str, Path], target: Target, origin: str) -> None:
    major = _major_version(target.tensorrt)
    missing = {name: package for name, package in _REQUIRED_HEADERS.items() if f"include/{name}" not in home_files}
    for library, package in _REQUIRED_LIBRARIES.items():
        if f"lib/{library}" not in home_files:
            missing[f"{library}.{major} for {target.arch}"] = f"{package}{major}"

    if missing:
        packages = " ".join(dict.fromkeys(missing.values()))
        fix = f"Add the files of these packages, or install them on the board: {packages}"
        raise BadInput(f"{origin}: JetPack's files lack {', '.join(missing)}.", fix)
