"""Copying the parts of a relocatable CPython that an app needs."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.binary.archives.portable_files import is_link_note
from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import Binary
from ortbuild.binary.layout import module_paths
from ortbuild.binary.needs import follow_needs, lookup_name
from ortbuild.binary.origins.packages import conda_packages, notices_by_name
from ortbuild.errors import BadInput
from ortbuild.files import entries_of, files_under, link_or_copy
from ortbuild.platforms.base import PythonLayout
from ortbuild.targets import Target

# The names of the files and folders that are for working on Python, not for running an app.
_FOR_DEVELOPMENT = re.compile(
    r"site-packages|test|idlelib|ensurepip|venv|lib2to3|turtledemo|config-.*|__pycache__|tests"
    r"|_(test|ctypes_test|xxtest|xxsub).*|xx(limited|subtype).*|.*\.(pyc|pdb|a|lib|ico|cat|exe|orig)"
)
_WITHOUT_CONSOLE = "pythonw.exe"
_TCL_FOLDER_PATTERNS = ("lib/t[ck]*", "Library/lib/t[ck]*", "tcl")


@dataclass(frozen=True)
class PythonInstallation:
    """The paths of a CPython for the target that is, or will be, in the folder `prefix`."""

    prefix: Path
    target: Target
    version: str

    def at(self, prefix: Path) -> "PythonInstallation":
        """Return the paths that this Python would have in another folder."""
        return replace(self, prefix=prefix)

    @property
    def layout(self) -> PythonLayout:
        return self.target.platform.python_layout(self.version)

    @property
    def executable(self) -> Path:
        return self.prefix / self.layout.executable

    @property
    def standard_library(self) -> Path:
        return self.prefix / self.layout.standard_library

    @property
    def site_packages(self) -> Path:
        return self.standard_library / "site-packages"

    @property
    def extension_folder(self) -> Path:
        return self.prefix / self.layout.extensions

    @property
    def native_library_folder(self) -> Path:
        return self.prefix / self.layout.library_folders[0]

    @property
    def standard_library_zip(self) -> Path:
        """Where Python looks for a zipped standard library by itself."""
        return self.native_library_folder / f"python{self.version.replace('.', '')}.zip"


def check_installation(python: PythonInstallation, origin: str) -> None:
    """Refuse a folder that does not hold that version of Python for the target."""
    program = read_binary(python.executable, python.target) if python.executable.is_file() else None
    if program and python.target.arch in program.archs and (python.standard_library / "os.py").exists():
        return
    expected = python.executable.relative_to(python.prefix)
    raise BadInput(
        f"{origin}: there is no Python {python.version} for {python.target.system} there: see {python.executable}.",
        f"The location, or its `subdir`, must hold {expected} and the standard library.",
    )


def install_interpreter(
    source: PythonInstallation, destination: PythonInstallation, dropped_modules: Collection[str], licences_folder: Path
) -> None:
    """Copy the executable, the standard library, and only those native libraries that they need."""
    source_of = {destination.executable: source.executable}
    if (source.prefix / _WITHOUT_CONSOLE).is_file():
        source_of[destination.prefix / _WITHOUT_CONSOLE] = source.prefix / _WITHOUT_CONSOLE
    for file in _standard_library_files(source, dropped_modules):
        source_of[destination.prefix / file.relative_to(source.prefix)] = file

    for library in _native_libraries(source, needed_by=list(source_of.values())):
        source_of[destination.native_library_folder / library.name] = library

    if "tkinter" not in dropped_modules:
        tcl_folders = [folder for pattern in _TCL_FOLDER_PATTERNS for folder in source.prefix.glob(pattern)]
        for file in _plain_files(tcl_folders):
            source_of[destination.prefix / file.relative_to(source.prefix)] = file

    for copy, original in source_of.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(original.resolve(), copy)

    copy_conda_licences(source.prefix, {file.name for file in source_of.values()}, licences_folder)
    python_licence = source.standard_library / "LICENSE.txt"
    if python_licence.exists():
        licences_folder.mkdir(exist_ok=True)
        link_or_copy(python_licence, licences_folder / "Python.txt")


def _standard_library_files(python: PythonInstallation, dropped_modules: Collection[str]) -> list[Path]:
    """Return the files of the standard library and its extension modules that an app may use."""
    folders = (python.standard_library, python.extension_folder)
    dropped_paths: set[Path] = set()
    for module in dropped_modules:
        dropped_paths.update(path for folder in folders for path in module_paths(folder, module))

    kept = []
    for file in _plain_files(folders):
        _top_folder, *names = file.relative_to(python.prefix).parts
        is_for_development = any(_FOR_DEVELOPMENT.fullmatch(name) for name in names)
        if not is_for_development and dropped_paths.isdisjoint((file, *file.parents)):
            kept.append(file)
    return kept


def _native_libraries(python: PythonInstallation, needed_by: Iterable[Path]) -> list[Path]:
    """Return the installation's libraries that these files need, directly or through another library."""
    available: dict[str, Path] = {}
    for folder in python.layout.library_folders:
        available |= {file.name.lower(): file for file in entries_of(python.prefix / folder) if file.is_file()}

    def find(name: str) -> Binary | None:
        file = available.get(lookup_name(name))
        is_part_of_windows = lookup_name(name).startswith("api-ms-")
        return read_binary(file, python.target) if file and not is_part_of_windows else None

    names = list(python.layout.always_needed)
    for file in needed_by:
        binary = read_binary(file, python.target) if file.suffix != ".py" else None
        names += binary.needed if binary else ()
    return [library.path for library in follow_needs(names, find).libraries]


def _plain_files(folders: Iterable[Path]) -> set[Path]:
    files = [file for folder in folders if folder.is_dir() for file in files_under(folder)]
    return {file for file in files if file.is_file() and not is_link_note(file)}


def copy_conda_licences(prefix: Path, file_names: set[str], licences_folder: Path) -> None:
    """Copy the licences of each conda package in the prefix that has a file with one of these names."""
    for package in conda_packages(prefix, file_names):
        package_folder = licences_folder / package.name
        for name, notice in notices_by_name(package).items():
            package_folder.mkdir(parents=True, exist_ok=True)
            link_or_copy(notice.resolve(), package_folder / name)
