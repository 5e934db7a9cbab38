"""Bytecode for the target, written by this machine's Python of the same version."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from ortbuild import process
from ortbuild.binary.pack import add_to_zip
from ortbuild.files import files_under, remove

# Bytecode notes whether a one-letter string is interned, which would depend on what the process has run before.
STEADY_STRINGS = "import sys; [sys.intern(chr(code)) for code in range(256)]"
# Hashes in place of times, which archives do not keep; and no path of this machine.
_COMPILE = f"""{STEADY_STRINGS}
import json, py_compile, warnings
warnings.simplefilter("ignore")
mode, errors = py_compile.PycInvalidationMode[sys.argv[1]], dict()
for source, result, shown in json.load(sys.stdin):
    try:
        py_compile.compile(source, result, shown, True, invalidation_mode=mode)
    except py_compile.PyCompileError as error:
        errors[source] = str(error.exc_value)
print(json.dumps(errors))
"""


def _compile(python: Path, jobs: Sequence[tuple[Path, Path | None, str]], mode: str) -> dict[str, str]:
    request = json.dumps([(str(source), result and str(result), shown) for source, result, shown in jobs])
    env = {
        "PYTHONHASHSEED": "0",
        "PYTHONPATH": None,
        "PYTHONHOME": None,
        "PYTHONPYCACHEPREFIX": None,
        "PYTHONOPTIMIZE": None,
    }
    errors: dict[str, str] = json.loads(
        process.run([python, "-S", "-c", _COMPILE, mode], stdin=request, env=env).stdout
    )
    return errors


def precompile(python: Path, folder: Path, *, editable: bool = False) -> dict[str, str]:
    """Fill __pycache__ folders, and return the syntax errors by file. `editable` code is checked at import."""
    sources = [file for file in files_under(folder) if file.suffix == ".py"]
    jobs = [(file, None, file.relative_to(folder).as_posix()) for file in sources]
    return _compile(python, jobs, "CHECKED_HASH" if editable else "UNCHECKED_HASH") if jobs else {}


def zip_standard_library(python: Path, library: Path, destination: Path) -> None:
    """Replace the library's modules with a zip of their bytecode, a fifth of the size."""
    sources = [file for file in files_under(library) if file.suffix == ".py"]
    jobs = [(file, file.with_suffix(".pyc"), file.relative_to(library).as_posix()) for file in sources]
    _compile(python, jobs, "UNCHECKED_HASH")
    with zipfile.ZipFile(destination, "w") as archive:
        for source, compiled, name in jobs:
            # Python needs its codecs before it can load zlib.
            archive.compression = zipfile.ZIP_STORED if name.startswith("encodings/") else zipfile.ZIP_DEFLATED
            if compiled.exists():
                add_to_zip(archive, compiled, f"{name}c")
                compiled.unlink()
            if name != "os.py":  # Python finds its prefix by this one
                source.unlink()
    for folder in library.iterdir():
        if folder.is_dir() and folder.name != "lib-dynload":
            remove(folder)
