"""The parts of a relocatable CPython that an app needs."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ortbuild.binary.contents import read_binary
from ortbuild.binary.layout import module_paths
from ortbuild.binary.packages import conda_packages, notices_by_name
from ortbuild.errors import BadInput
from ortbuild.files import files_under, link_or_copy
from ortbuild.inputs.python import executable
from ortbuild.targets import Target

# For working on Python, not for running an app.
_DEVELOPMENT = re.compile(
    r"site-packages|test|idlelib|ensurepip|venv|lib2to3|turtledemo|config-.*|__pycache__|tests"
    r"|_(test|ctypes_test|xxtest|xxsub).*|xx(limited|subtype).*|.*\.(pyc|pdb|a|lib|ico|cat|exe|orig)"
)


def standard_library(prefix: Path, target: Target, version: str) -> Path:
    return prefix / ("Lib" if target.os == "windows" else f"lib/python{version}")


def library_zip(prefix: Path, target: Target, version: str) -> Path:
    """Where Python looks for a zipped standard library by itself."""
    return prefix / ("" if target.os == "windows" else "lib") / f"python{version.replace('.', '')}.zip"


def extension_folder(prefix: Path, target: Target, version: str) -> Path:
    return prefix / "DLLs" if target.os == "windows" else standard_library(prefix, target, version) / "lib-dynload"


def check_prefix(prefix: Path, target: Target, version: str, where: str) -> None:
    program = executable(prefix, target, version)
    binary = read_binary(program, target) if program.is_file() else None
    if not (binary and target.arch in binary.archs and (standard_library(prefix, target, version) / "os.py").exists()):
        raise BadInput(
            f"{where}: there is no Python {version} for {target.system} there: see {program}.",
            f"The location, or its `subdir`, must hold {program.relative_to(prefix)} and the standard library.",
        )


def install_interpreter(prefix: Path, folder: Path, target: Target, version: str, dropped: Collection[str]) -> None:
    """The executable, the standard library, and just the native libraries that they reach."""
    library, extensions = standard_library(prefix, target, version), extension_folder(prefix, target, version)
    taken = {executable(folder, target, version): executable(prefix, target, version)}
    for file in {*files_under(library), *(files_under(extensions) if extensions.is_dir() else ())}:
        if file.is_file() and not any(map(_DEVELOPMENT.fullmatch, file.relative_to(prefix).parts[1:])):
            taken[folder / file.relative_to(prefix)] = file
    gone = {path for root in (library, extensions) for module in dropped for path in module_paths(root, module)}
    taken = {place: file for place, file in taken.items() if gone.isdisjoint((file, *file.parents))}
    taken |= dict(_native_libraries(prefix, folder, target, list(taken.values())))
    if "tkinter" not in dropped:
        for scripts in (
            each for pattern in ("lib/t[ck]*", "Library/lib/t[ck]*", "tcl") for each in prefix.glob(pattern)
        ):
            if scripts.is_dir():
                taken |= {folder / file.relative_to(prefix): file for file in files_under(scripts) if file.is_file()}
    for place, file in taken.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(file.resolve(), place)
    copy_licences(prefix, {file.name for file in taken.values()}, folder.parent / "licenses")
    if (library / "LICENSE.txt").exists():
        (folder.parent / "licenses").mkdir(exist_ok=True)
        link_or_copy(library / "LICENSE.txt", folder.parent / "licenses" / "Python.txt")


def _native_libraries(prefix: Path, folder: Path, target: Target, files: list[Path]) -> Iterator[tuple[Path, Path]]:
    is_windows = target.os == "windows"
    homes = [prefix, prefix / "Library" / "bin"] if is_windows else [prefix / "lib"]
    on_hand = {file.name.lower(): file for home in homes if home.is_dir() for file in home.iterdir() if file.is_file()}
    # Wheels for the stable ABI import python3.dll; a C runtime beside the program is unused on Windows 10,
    # and lets Wine run NumPy.
    waiting = ["python3.dll", "vcruntime140_1.dll", "ucrtbase.dll"] if is_windows else []
    seen: set[str] = set()
    while files or waiting:
        if files:
            file = files.pop()
            binary = read_binary(file, target) if file.suffix != ".py" else None
            waiting += binary.needed if binary else ()
        elif (name := waiting.pop().rpartition("/")[2].lower()) in on_hand and name not in seen:
            seen.add(name)
            if not name.startswith("api-ms-"):
                files.append(on_hand[name])
                yield folder / ("" if is_windows else "lib") / on_hand[name].name, on_hand[name]


def copy_licences(prefix: Path, taken: set[str], folder: Path) -> None:
    """Those of each conda package that has a file of one of these names."""
    for package in conda_packages(prefix, taken):
        for name, file in notices_by_name(package).items():
            (folder / package.name).mkdir(parents=True, exist_ok=True)
            link_or_copy(file.resolve(), folder / package.name / name)
