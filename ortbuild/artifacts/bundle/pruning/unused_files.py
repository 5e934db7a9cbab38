"""Finding the files of a package that no running program uses: tests, type stubs and files for compilers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.layout import module_paths
from ortbuild.binary.origins.packages import NOTICE
from ortbuild.files import files_under
from ortbuild.recipe import Bundle

_SUFFIXES_FOR_COMPILERS = {".h", ".hpp", ".hxx", ".c", ".cc", ".cpp", ".pxd", ".pyx", ".pxi", ".a", ".lib", ".pdb"}
# These packages compile code while the app runs, and read their headers to do it.
_COMPILES_AT_RUN_TIME = re.compile(r"cffi|cupy.*|cython|jaxlib|numba|nvidia.*|pycuda|pyopencl|torch|triton|warp.*")
# `import pkg.tests` or `from ..tests.helpers import x`
_IMPORT_FROM_TESTS = re.compile(rb"^\s*(?:from|import) +(?P<dots>\.*)(?P<module>(?:\w+\.)*tests)\b", re.MULTILINE)
# `from . import tests`
_IMPORT_OF_TESTS = re.compile(rb"^\s*from [\w.]+ import .*\btests\b", re.MULTILINE)


def bundled_files(wheel: WheelTree, options: Bundle, dropped: Iterable[str]) -> dict[str, Path]:
    """Return the wheel's files that stay after pruning, by their path in site-packages."""
    left_out = unused_files(wheel, options.keep) if options.prune else set()
    for module in dropped:
        for path in module_paths(wheel.root, module):
            left_out.update(files_under(path) if path.is_dir() else [path])

    files = [file for file in files_under(wheel.root) if file not in left_out]
    return {file.relative_to(wheel.root).as_posix(): file for file in files}


def unused_files(wheel: WheelTree, keep_patterns: Sequence[str]) -> set[Path]:
    """Return the files that can be left out. Licences and what the patterns match are never among them."""
    paths = [file.relative_to(wheel.root) for file in files_under(wheel.root)]
    test_folders = _unused_test_folders(wheel.root, paths)
    needs_headers = _COMPILES_AT_RUN_TIME.fullmatch(wheel.name.lower()) is not None

    unused = set()
    for path in paths:
        is_test = not test_folders.isdisjoint(path.parents)
        is_for_compilers = path.suffix in _SUFFIXES_FOR_COMPILERS and not needs_headers
        if not (is_test or is_for_compilers or _is_unused_stub(path)):
            continue
        if NOTICE.search(path.as_posix()) or is_kept(path, keep_patterns):
            continue
        unused.add(wheel.root / path)
    return unused


def is_kept(path: Path, keep_patterns: Sequence[str]) -> bool:
    """Tell whether a pattern of `bundle.keep` matches a path in site-packages, or a folder above it."""
    name = path.as_posix()
    patterns = [written.replace("\\", "/").rstrip("/") for written in keep_patterns]
    return any(fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*") for pattern in patterns)


def _is_unused_stub(path: Path) -> bool:
    """Packages that load their modules lazily read their __init__.pyi at run time. NumPy is known not to."""
    return path.suffix == ".pyi" and (path.stem != "__init__" or path.parts[0] == "numpy")


def _unused_test_folders(root: Path, paths: Sequence[Path]) -> set[Path]:
    """Return the outermost `tests` folders, except those that the package's real code imports a helper from."""
    test_folders = set()
    for path in paths:
        folder_names = path.parent.parts
        if "tests" in folder_names:
            depth = folder_names.index("tests") + 1
            test_folders.add(Path(*folder_names[:depth]))
    if not test_folders:
        return set()

    imported: set[Path] = set()
    for path in paths:
        if path.suffix == ".py" and test_folders.isdisjoint(path.parents):
            imported.update(_imported_test_folders(path, source=(root / path).read_bytes()))
    return test_folders - imported


def _imported_test_folders(path: Path, source: bytes) -> Iterator[Path]:
    for statement in _IMPORT_FROM_TESTS.finditer(source):
        dots = len(statement["dots"])
        base = Path(*path.parts[:-dots]) if dots else Path()
        yield base / statement["module"].decode().replace(".", "/")
    if _IMPORT_OF_TESTS.search(source):
        yield path.parent / "tests"
