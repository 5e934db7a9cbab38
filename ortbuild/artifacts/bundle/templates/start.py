"""Starts the app. Written by ortbuild; its settings are at the end."""

import os
import sys


def set_up_paths(home: str, python: str, packages: "str | None") -> None:
    """Plain os.path, since importing pathlib would add to every start."""
    if "{}.{}".format(*sys.version_info) != python:
        sys.exit(f"This app needs Python {python}, and {sys.executable} is {sys.version.split()[0]}.")
    # The app's child processes should not be misled either.
    for name in ("PYTHONHOME", "PYTHONPATH"):
        os.environ.pop(name, None)
    if packages:
        import site

        system = sys.path[:]
        site.addsitedir(os.path.join(home, packages))
        added = [entry for entry in sys.path if entry not in system]
        first = next((n for n, entry in enumerate(system) if entry.endswith("-packages")), len(system))
        sys.path[:] = [*system[:first], *added, *system[first:]]
    sys.path.insert(0, os.path.join(home, "application"))
    os.environ["ORTBUILD_APP_FOLDER"] = sys.path[0]

    # On Windows, Python looks for Tcl's scripts where python.org's installer puts them, and not where conda-forge does.
    scripts = os.path.join(home, "python", "Library", "lib")
    for name in os.listdir(scripts) if os.path.isdir(scripts) else ():
        if os.path.exists(os.path.join(scripts, name, "init.tcl")):
            os.environ["TCL_LIBRARY"] = os.path.join(scripts, name)


def run(home: str, launcher: str, script: "str | None", module: "str | None", function: str) -> None:
    if script:
        import runpy

        runpy.run_path(os.path.join(home, "application", script), run_name="__main__")
    elif module:
        sys.argv[0] = os.path.join(home, launcher)
        __import__(module)
        entry: object = sys.modules[module]
        for name in function.split("."):
            entry = getattr(entry, name)
        sys.exit(entry())  # type: ignore[operator]
