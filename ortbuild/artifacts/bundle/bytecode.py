"""Writing bytecode for the target, with a Python of the same version that runs on this machine."""

import json
import zipfile
from pathlib import Path
from typing import Literal

from ortbuild import process
from ortbuild.artifacts.bundle.app.collect import App
from ortbuild.binary.archives.pack import add_to_zip
from ortbuild.errors import BadInput
from ortbuild.files import files_under, remove

# Bytecode records whether a one-letter string is interned, which would depend on what the process has run before.
INTERN_ONE_LETTER_STRINGS = "import sys; [sys.intern(chr(code)) for code in range(256)]"

# Reads the jobs from stdin, and prints the syntax errors by file.
_COMPILE_SCRIPT = f"""{INTERN_ONE_LETTER_STRINGS}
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
_COMPILE_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONPATH": None,
    "PYTHONHOME": None,
    "PYTHONPYCACHEPREFIX": None,
    "PYTHONOPTIMIZE": None,
}

_InvalidationMode = Literal["CHECKED_HASH", "UNCHECKED_HASH"]
"""Bytecode refers to its source by hash, because archives do not keep modification times."""


def copy_and_compile_app(app: App, folder: Path, python: Path, version: str) -> None:
    """Copy the app's own files, and refuse code that the target's version of Python cannot compile."""
    app.copy_to(folder)
    # Python checks this bytecode against its source at import, so the app can be edited in the bundle.
    syntax_errors = _compile(python, folder, "CHECKED_HASH")
    if not syntax_errors:
        return

    copy, problem = next(iter(syntax_errors.items()))
    original = app.files[Path(copy).relative_to(folder).as_posix()]
    raise BadInput(f"{original} is not valid Python {version}: {problem}.", "Correct it, or change `python`.")


def compile_packages(python: Path, site_packages: Path) -> None:
    """Fill the __pycache__ folders of installed packages. A file with a syntax error is left without bytecode."""
    _compile(python, site_packages, "UNCHECKED_HASH")


def zip_standard_library(python: Path, library: Path, destination: Path) -> None:
    """Replace the standard library's modules with a zip of their bytecode, which has a fifth of their size."""
    _compile(python, library, "UNCHECKED_HASH", without_sources=True)
    with zipfile.ZipFile(destination, "w") as archive:
        for name, source in _sources_in(library).items():
            bytecode = source.with_suffix(".pyc")
            if bytecode.exists():
                # Python needs its codecs before it can load zlib.
                archive.compression = zipfile.ZIP_STORED if name.startswith("encodings/") else zipfile.ZIP_DEFLATED
                add_to_zip(archive, bytecode, f"{name}c")
                bytecode.unlink()
            if name != "os.py":  # Python finds its prefix by looking for this file
                source.unlink()

    for entry in library.iterdir():
        if entry.is_dir() and entry.name != "lib-dynload":
            remove(entry)


def _sources_in(folder: Path) -> dict[str, Path]:
    """Tracebacks show these names. They are relative, so that no path of this machine is in the bytecode."""
    return {file.relative_to(folder).as_posix(): file for file in files_under(folder) if file.suffix == ".py"}


def _compile(python: Path, folder: Path, mode: _InvalidationMode, *, without_sources: bool = False) -> dict[str, str]:
    """Compile the folder in one process, and return the syntax errors by source file."""
    jobs = []
    for name, source in _sources_in(folder).items():
        destination = source.with_suffix(".pyc") if without_sources else None  # None stands for __pycache__
        jobs.append((source, destination, name))
    if not jobs:
        return {}

    # Without its sources, a traceback has no use for column numbers. Python 3.10 ignores the option.
    options = ["-X", "no_debug_ranges"] if without_sources else []
    command: process.Command = [python, *options, "-S", "-c", _COMPILE_SCRIPT, mode]
    result = process.run(command, stdin=json.dumps(jobs, default=str), env=_COMPILE_ENVIRONMENT)
    syntax_errors: dict[str, str] = json.loads(result.stdout)
    return syntax_errors
