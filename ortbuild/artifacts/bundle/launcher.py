"""Writing the launcher, and the Python code that it starts. Recipe text enters them only as Python literals."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.artifacts.bundle.windows_exe import write_exe
from ortbuild.binary.python_imports import Import, Need
from ortbuild.recipe.bundle import Entry

CHECK_IMPORTS = "--ortbuild-check-imports"
"""With this argument the launcher only imports what the app imports at its start, and exits."""
CHECK_WINDOW = "--ortbuild-check-window"
"""With this and a toolkit's name, it only opens a window."""
SYSTEM_PACKAGES = "packages"
"""The folder for the bundle's packages when it uses the system's Python."""
HOOKS_MODULE = "ortbuild_hooks"
IMPORT_HOOKS = (
    f"import os, sys; (sys.stderr is None or 'ORTBUILD_WATCH' in os.environ) and __import__('{HOOKS_MODULE}')\n"
)
"""One line, as a .pth file needs it."""
_TEMPLATES = Path(__file__).parent / "templates"


def write_hooks(folder: Path) -> None:
    """Write the module that watches the app in a proof.

    Python runs the .pth file beside it at the start of each process, and so in the app's workers too.
    """
    (folder / f"{HOOKS_MODULE}.py").write_text(_template(f"{HOOKS_MODULE}.py"), encoding="ascii", newline="\n")
    (folder / f"{HOOKS_MODULE}.pth").write_text(IMPORT_HOOKS, encoding="ascii", newline="\n")


def write_launcher(folder: Path, settings: BundleSettings) -> None:
    """Write start.py, and the .exe or the shell script that runs it. A project's other scripts get such a pair too."""
    _write_pair(folder, settings, "start.py")
    for number, script in enumerate(settings.other_scripts, start=1):
        if (folder / settings.program_name(script.name)).exists() or Path(script.name).name != script.name:
            problem = f"its script `{script.name}` has a name that the bundle cannot give it."
            raise settings.origins.error("bundle.project", problem, "Rename the script.")
        entry = Entry(module=script.module, function=script.attr, folder=folder)
        options = settings.options.model_copy(update={"entry": entry, "console": script.group == "console_scripts"})
        _write_pair(folder, replace(settings, name=script.name, options=options), f"start-{number}.py")


def _write_pair(folder: Path, settings: BundleSettings, start_file: str) -> None:
    (folder / start_file).write_text(_start_source(settings), encoding="ascii", newline="\n")

    launcher = folder / settings.launcher_name
    if settings.target.platform.is_posix:
        _write_shell_script(launcher, settings, start_file)
    else:
        write_exe(launcher, settings.target, settings.options, start_file)


def prelude_source(settings: BundleSettings) -> str:
    """Return the code that prepares the process before the app starts."""
    options = settings.options
    app = settings.app
    entry = options.entry
    certain = ["import onnxruntime", *_import_statements(app.imports)]
    if entry.module:
        certain.append(f"__import__({entry.module!a})")
        certain.append(f"sys.modules[{entry.module!a}].{entry.function}.__call__")

    arguments = (settings.name, json.dumps(settings.providers), options.telemetry, settings.bundles_python)
    return (
        f"{_template('prelude.py')}\n\n"
        f"prepare{arguments!a}\n"
        f"if sys.argv[1:] == [{CHECK_IMPORTS!a}]:\n"
        f"    check_imports({certain!a}, {_import_statements(app.own_imports)!a})\n"
        f"if sys.argv[1:2] == [{CHECK_WINDOW!a}]:\n"
        "    check_window(sys.argv[2])\n"
    )


def _import_statements(imports: Sequence[Import]) -> list[str]:
    """Return a statement for each import that the app makes at its start."""
    statements = []
    for imported in imports:
        if imported.need != Need.AT_START:
            continue
        if imported.names_a_module:
            statements.append(f"__import__({imported.module!a})")
        else:
            module, _, name = imported.module.rpartition(".")
            statements.append(f"from {module} import {name}")
    return statements


def _start_source(settings: BundleSettings) -> str:
    packages_folder = None if settings.bundles_python else SYSTEM_PACKAGES
    entry = settings.options.entry
    script_name = entry.script.name if entry.script else None
    run_arguments = (settings.name, script_name, entry.module, entry.function or "")
    return (
        f"{_template('start.py')}\n\n"
        "HOME = os.path.dirname(os.path.abspath(__file__))\n"
        f"set_up_paths(HOME, {settings.python!a}, {packages_folder!a})\n\n"
        f"{prelude_source(settings)}"
        'if __name__ == "__main__":  # not in the workers of multiprocessing\n'
        f"    run(HOME, *{run_arguments!a})\n"
    )


def _write_shell_script(launcher: Path, settings: BundleSettings, start_file: str) -> None:
    version = settings.python
    if settings.bundles_python:
        find_python = f'python="$home/python/bin/python{version}"'
    else:
        give_up = f'{{ echo "This app needs Python {version}." >&2; exit 127; }}'
        find_python = f"python=$(command -v python{version} || command -v python3) || {give_up}"

    script = _template("launcher.sh").replace("@FIND_PYTHON@", find_python).replace("@START@", start_file)
    launcher.write_text(script, encoding="ascii", newline="\n")
    launcher.chmod(0o755)


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="ascii")
