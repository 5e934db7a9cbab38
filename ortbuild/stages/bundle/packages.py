"""Wheels laid out for an app, less what no running program uses."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.layout import module_paths
from ortbuild.binary.packages import NOTICE
from ortbuild.binary.wheel import WheelTree
from ortbuild.files import files_under, remove
from ortbuild.providers.dependency_graph import opened_at_run_time, owner_of
from ortbuild.recipe import Bundle
from ortbuild.targets import Target

_FOR_COMPILERS = {".h", ".hpp", ".hxx", ".c", ".cc", ".cpp", ".pxd", ".pyx", ".pxi", ".a", ".lib", ".pdb"}
# These compile code while the app runs, and read their headers to do it.
_COMPILE_AT_RUN_TIME = re.compile(r"cffi|cupy.*|cython|jaxlib|numba|nvidia.*|pycuda|pyopencl|torch|triton|warp.*")


def install_packages(wheels: Sequence[WheelTree], site: Path, bundle: Bundle, dropped: Collection[str]) -> None:
    for wheel in wheels:
        unused = _unused_files(wheel, bundle) if bundle.prune else set()
        wheel.install_into(site, unused)
    for module in dropped:
        for path in module_paths(site, module):
            remove(path)


def _is_kept(path: str, bundle: Bundle) -> bool:
    patterns = (pattern.replace("\\", "/").rstrip("/") for pattern in bundle.keep)
    return any(fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*") for pattern in patterns)


def _unused_files(wheel: WheelTree, bundle: Bundle) -> set[Path]:
    files = {file.relative_to(wheel.root): file for file in files_under(wheel.root)}
    suites = {Path(*path.parts[: path.parts.index("tests") + 1]) for path in files if "tests" in path.parts[:-1]}
    code = {path: file for path, file in files.items() if path.suffix == ".py" and suites.isdisjoint(path.parents)}
    suites -= _imported_suites(suites, code)
    compiles = _COMPILE_AT_RUN_TIME.fullmatch(wheel.name.lower())

    def is_unused(path: Path) -> bool:
        # Packages that load lazily read their __init__.pyi at run time.
        is_stub = path.suffix == ".pyi" and path.stem != "__init__"
        return is_stub or (path.suffix in _FOR_COMPILERS and not compiles) or not suites.isdisjoint(path.parents)

    return {
        file
        for path, file in files.items()
        if is_unused(path) and not NOTICE.search(path.as_posix()) and not _is_kept(path.as_posix(), bundle)
    }


def _imported_suites(suites: set[Path], code: dict[Path, Path]) -> set[Path]:
    """Test folders that the package's real code imports from, as some do for a helper."""
    found = set()
    for path, file in code.items() if suites else ():
        for dots, module in re.findall(rb"(?m)^\s*(?:from|import) +(\.*)((?:\w+\.)*tests)\b", file.read_bytes()):
            start = path.parents[min(len(dots), len(path.parents)) - 1] if dots else Path()
            found.add(start.joinpath(*module.decode().split(".")))
        if re.search(rb"(?m)^\s*from [\w.]+ import .*\btests\b", file.read_bytes()):
            found.add(path.parent / "tests")
    return found


def drop_unreached_libraries(site: Path, target: Target, bundle: Bundle) -> None:
    """Vendored libraries that only an excluded module linked with. Others may be opened by name, and stay."""
    contents = Contents(site, site.name, target)
    binaries = contents.binaries
    # Some packages carry a library for every system. A module for the wrong one is a fault, left for the audit.
    for binary in contents.all_binaries:
        if binary.path not in binaries and not re.search(r"\.(cpython-.*|abi3\.so|pyd)$", binary.path.name):
            binary.path.unlink()
    vendored = {
        path.name.lower(): binary
        for path, binary in binaries.items()
        if path.parent.name.endswith((".libs", ".dylibs"))
        and not (owner_of(path.name) or _is_kept(path.relative_to(site).as_posix(), bundle))
    }
    # A package with no extension module that links with its folder loads it through ctypes.
    linked = {
        name.rpartition("/")[2].lower() for b in binaries.values() if b not in vendored.values() for name in b.needed
    }
    in_use = {binary.path.parent for name, binary in vendored.items() if name in linked}
    unreached = {name: binary for name, binary in vendored.items() if binary.path.parent in in_use}
    waiting = [binary for binary in binaries.values() if binary.path.name.lower() not in unreached]
    while waiting:
        binary = waiting.pop()
        names = (*binary.needed, *binary.delayed, *(wanted.name for wanted in opened_at_run_time(binary)))
        waiting += filter(None, (unreached.pop(name.rpartition("/")[2].lower(), None) for name in names))
    for binary in unreached.values():
        binary.path.unlink()
