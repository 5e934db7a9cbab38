"""Python interpreters, and virtual environments of pinned wheels."""

import os
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import uv

from ortbuild import process
from ortbuild.files import link_or_copy
from ortbuild.inputs import lock_keys
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target, host, numbers, python_tag

_VENV_PYTHON = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")
_FIRST_WITH_ABI_IN_BUILD_STRING = (3, 13)


class CondaPython(NamedTuple):
    prefix: Path
    executable: Path


def conda_python(fetcher: Fetcher, target: Target, version: str) -> CondaPython:
    """Return conda-forge's relocatable CPython for `target`."""
    prefix = conda_prefix(fetcher, [_conda_spec(version)], target)
    return CondaPython(prefix, prefix / target.platform.python_layout(version).executable)


def _conda_spec(version: str) -> str:
    # The build string tells the ordinary CPython apart from other builds of the same version.
    build_string = "*cpython"
    if numbers(version) >= _FIRST_WITH_ABI_IN_BUILD_STRING:
        build_string = f"*_{python_tag(version)}"
    return f"python {version}.* {build_string}"


def pinned_host_python(fetcher: Fetcher, target: Target, version: str) -> Path:
    """Return an interpreter for this machine that a lock can pin, to go with conda-forge's for `target`.

    Patch releases of Python write different bytecode, so ortbuild's own would make a bundle differ between machines.
    """
    machine = host()
    subdir = machine.platform.conda_subdir
    if subdir is None:
        return host_python(fetcher, version)

    is_new_enough = numbers(machine.platform.version or "") >= numbers(target.platform.version or "")
    if target.system == machine.system and is_new_enough:
        return conda_python(fetcher, target, version).executable

    lock_key = lock_keys.conda([_conda_spec(version)], machine, subdir)
    if fetcher.lock_lacks(lock_key):
        return host_python(fetcher, version)
    return conda_python(fetcher, machine, version).executable


def host_python(fetcher: Fetcher, version: str, *, with_headers: bool = False) -> Path:
    """Return an interpreter for this machine: ortbuild's own if it is suitable, or else conda-forge's."""
    is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
    lacks_headers = with_headers and not Path(sysconfig.get_path("include"), "Python.h").exists()
    if version == host().python and not is_free_threaded and not lacks_headers:
        outside_venv = getattr(sys, "_base_executable", sys.executable)
        return Path(outside_venv).resolve()
    return conda_python(fetcher, host(), version).executable


def environment(store: Store, python: Path, wheels: Sequence[StoredWheel]) -> Path:
    """Return the interpreter of a virtual environment that has exactly these wheels."""

    def create(folder: Path) -> None:
        offline_uv = [uv.find_uv_bin(), "--no-config", "--offline"]
        env = {"UV_CACHE_DIR": str(store.area("indexes") / "uv"), "UV_PYTHON_DOWNLOADS": "never"}
        with store.scratch() as scratch:
            for wheel in wheels:
                wheel.unpacked(store)  # unpacking checks the wheel, which must happen before uv sees it
                link_or_copy(wheel.path, scratch / wheel.name)

            process.run([*offline_uv, "venv", "--no-project", "--allow-existing", "--python", python, folder], env=env)
            install = ["pip", "install", "--no-deps", "--no-index", "--no-cache", "--link-mode=copy"]
            process.run([*offline_uv, *install, "--python", folder / _VENV_PYTHON, *scratch.iterdir()], env=env)

    # An environment holds absolute paths, so a copy of the store in another place makes its own.
    key = fingerprint(store.root, python, sorted(wheel.sha256 for wheel in wheels))
    folder = store.tree(f"env-{key}", create, volatile="*.pyc")
    return folder / _VENV_PYTHON


def numpy_headers(store: Store, wheels: Sequence[StoredWheel]) -> Path:
    """Return the include folder of the NumPy wheel among `wheels`."""
    numpy_wheels = [wheel for wheel in wheels if wheel.name.startswith("numpy-")]
    folder = numpy_wheels[0].unpacked(store)
    return next(folder.glob("numpy/*core/include"))  # `core` in NumPy 1, `_core` in NumPy 2
