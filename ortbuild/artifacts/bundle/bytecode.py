"""Writing bytecode for the target, with a Python of the same version that runs on this machine."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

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


class _CompileJob(NamedTuple):
    source: Path
    destination: Path | None
    """None for the usual place in __pycache__."""
    shown_name: str
    """The file name in tracebacks. It is relative, so that no path of this machine is in the bytecode."""


def copy_and_compile_app(app: App, folder: Path, python: Path, version: str) -> None:
    """Copy the app's own files, and refuse code that the target's version of Python cannot compile."""
    app.copy_to(folder)
    # Python checks this bytecode against its source at import, so the app can be edited in the bundle.
    syntax_errors = _compile(python, _jobs_for(folder), "CHECKED_HASH")
    if not syntax_errors:
        return

    copy, problem = next(iter(syntax_errors.items()))
    original = app.files[Path(copy).relative_to(folder).as_posix()]
    raise BadInput(f"{original} is not valid Python {version}: {problem}.", "Correct it, or change `python`.")


def compile_packages(python: Path, site_packages: Path) -> None:
    """Fill the __pycache__ folders of installed packages. A file with a syntax error is left without bytecode."""
    _compile(python, _jobs_for(site_packages), "UNCHECKED_HASH")


def zip_standard_library(python: Path, library: Path, destination: Path) -> None:
    """Replace the standard library's modules with a zip of their bytecode, which has a fifth of their size."""
    jobs = [job._replace(destination=job.source.with_suffix(".pyc")) for job in _jobs_for(library)]
    # Without its sources, a traceback has no use for column numbers. Python 3.10 ignores the option.
    _compile(python, jobs, "UNCHECKED_HASH", python_options=["-X", "no_debug_ranges"])

    with zipfile.ZipFile(destination, "w") as archive:
        for job in jobs:
            _move_into_zip(job, archive)

    for entry in library.iterdir():
        if entry.is_dir() and entry.name != "lib-dynload":
            remove(entry)


def _move_into_zip(job: _CompileJob, archive: zipfile.ZipFile) -> None:
    """Add a module's bytecode to the zip, and delete its files."""
    if job.destination and job.destination.exists():
        # Python needs its codecs before it can load zlib.
        is_codec = job.shown_name.startswith("encodings/")
        archive.compression = zipfile.ZIP_STORED if is_codec else zipfile.ZIP_DEFLATED
        add_to_zip(archive, job.destination, job.shown_name.removesuffix(".py") + ".pyc")
        job.destination.unlink()

    if job.shown_name != "os.py":  # Python finds its prefix by looking for this file
        job.source.unlink()


def _jobs_for(folder: Path) -> list[_CompileJob]:
    sources = [file for file in files_under(folder) if file.suffix == ".py"]
    return [_CompileJob(source, None, source.relative_to(folder).as_posix()) for source in sources]


def _compile(
    python: Path, jobs: Sequence[_CompileJob], mode: _InvalidationMode, python_options: Sequence[str] = ()
) -> dict[str, str]:
    """Run the jobs in one process, and return the syntax errors by source file."""
    if not jobs:
        return {}
    request = json.dumps(jobs, default=str)
    command: process.Command = [python, *python_options, "-S", "-c", _COMPILE_SCRIPT, mode]
    result = process.run(command, stdin=request, env=_COMPILE_ENVIRONMENT)
    syntax_errors: dict[str, str] = json.loads(result.stdout)
    return syntax_errors
