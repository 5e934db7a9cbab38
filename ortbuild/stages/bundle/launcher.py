"""Writing the launcher, and the Python code that it starts. Recipe text enters them only as Python literals."""

from collections.abc import Sequence
from pathlib import Path

from ortbuild.recipe import Bundle
from ortbuild.stages.bundle.imports import Import, Need
from ortbuild.stages.bundle.settings import BundleSettings
from ortbuild.stages.bundle.windows_exe import write_exe

CHECK_IMPORTS = "--ortbuild-check-imports"
"""With this argument the launcher only imports what the app imports at its start, and exits."""
SYSTEM_PACKAGES = "packages"
"""The folder for the bundle's packages when it uses the system's Python."""
_TEMPLATES = Path(__file__).parent / "templates"


def write_launcher(folder: Path, settings: BundleSettings, *, bundles_python: bool) -> None:
    """Write start.py, and the .exe or the shell script that runs it."""
    start_source = _start_source(settings, bundles_python=bundles_python)
    (folder / "start.py").write_text(start_source, encoding="ascii", newline="\n")

    launcher = folder / settings.launcher_name
    if settings.target.os == "windows":
        write_exe(launcher, settings.target, settings.options)
    else:
        _write_shell_script(launcher, settings.python, bundles_python=bundles_python)


def prelude_source(options: Bundle, app_imports: Sequence[Import], *, bundles_python: bool) -> str:
    """Return the code that prepares the process before the app starts."""
    modules = _modules_to_check(app_imports, options.entry.module)
    call = f"prepare({options.telemetry}, {bundles_python}, {modules!a})"
    return f"{_template('prelude.py')}\n\n{call}\n"


def _modules_to_check(app_imports: Sequence[Import], entry_module: str | None) -> list[str]:
    """Return the modules that CHECK_IMPORTS imports."""
    modules = ["onnxruntime"]
    for imported in app_imports:
        if imported.need == Need.AT_START and imported.names_a_module:
            modules.append(imported.module)
    if entry_module:
        modules.append(entry_module)
    return list(dict.fromkeys(modules))


def _start_source(settings: BundleSettings, *, bundles_python: bool) -> str:
    options = settings.options
    packages_folder = None if bundles_python else SYSTEM_PACKAGES
    prelude = prelude_source(options, settings.app.imports, bundles_python=bundles_python)

    entry = options.entry
    script_name = entry.script.name if entry.script else None
    function = entry.function or ""
    run_arguments = (settings.name, script_name, entry.module, function)

    return (
        f"{_template('start.py')}\n\n"
        "HOME = os.path.dirname(os.path.abspath(__file__))\n"
        f"set_up_paths(HOME, {settings.python!a}, {packages_folder!a})\n\n"
        f"{prelude}"
        'if __name__ == "__main__":  # not in the workers of multiprocessing\n'
        f"    run(HOME, *{run_arguments!a})\n"
    )


def _write_shell_script(launcher: Path, version: str, *, bundles_python: bool) -> None:
    if bundles_python:
        find_python = f'python="$home/python/bin/python{version}"'
    else:
        give_up = f'{{ echo "This app needs Python {version}." >&2; exit 127; }}'
        find_python = f"python=$(command -v python{version} || command -v python3) || {give_up}"

    script = _template("launcher.sh").replace("@FIND_PYTHON@", find_python)
    launcher.write_text(script, encoding="ascii", newline="\n")
    launcher.chmod(0o755)


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="ascii")
