"""The files of the packages that PyInstaller would not collect, since no import and no link leads to them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ortbuild.artifacts.bundle.pruning.unused_files import bundled_files, is_kept
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import MODULE_STEM, Contents, read_binary
from ortbuild.binary.facts import mentions
from ortbuild.binary.layout import VENDORED_FOLDER_SUFFIXES
from ortbuild.binary.origins.packages import NOTICE
from ortbuild.files import files_under
from ortbuild.targets import Target

_CODE_SUFFIXES = {".py", ".pyc", ".pth"}
# PyInstaller's own hooks choose the few of their files that the app needs.
_LEFT_TO_HOOKS = ("pyside", "pyqt", "shiboken")


def package_data(
    site_packages: Path, app_wheels: Sequence[WheelTree], settings: BundleSettings, dropped: Sequence[str]
) -> list[Path]:
    """Return the files, as they are installed."""
    files = set(_runtime_libraries(site_packages, settings.target))
    for wheel in app_wheels:
        files.update(site_packages / name for name in _data_of(wheel, settings, dropped))

    for dist_info in site_packages.glob("*.dist-info"):
        files.update(file for file in files_under(dist_info) if NOTICE.search(file.relative_to(dist_info).as_posix()))
    return sorted(files)


def _runtime_libraries(site_packages: Path, target: Target) -> Iterator[Path]:
    """ONNX Runtime opens its providers by name, as they do their plug-ins."""
    for binary in Contents(site_packages / "onnxruntime", "onnxruntime", target).all_binaries:
        if not binary.path.name.startswith(MODULE_STEM):
            yield binary.path
    for libraries_folder in site_packages.glob("onnxruntime*.libs"):
        yield from files_under(libraries_folder)


def _data_of(wheel: WheelTree, settings: BundleSettings, dropped: Sequence[str]) -> Iterator[str]:
    """Yield what the portable engine would bundle of a wheel besides its modules, and all that `keep` names."""
    bundled = set(bundled_files(wheel, settings.options, dropped).values())
    has_hooks = wheel.name.lower().startswith(_LEFT_TO_HOOKS)
    for name, file in wheel.installed_files().items():
        if file not in bundled:
            continue
        if is_kept(Path(name), settings.options.keep) or (not has_hooks and _is_data(file, settings.target)):
            yield name


def _is_data(file: Path, target: Target) -> bool:
    """A library of the package's own counts, since the package may open it by name."""
    if file.suffix in _CODE_SUFFIXES or file.parent.name.endswith(VENDORED_FOLDER_SUFFIXES):
        return False
    binary = read_binary(file, target)
    return binary is None or (binary.suits(target) and not mentions(file, b"PyInit_"))
