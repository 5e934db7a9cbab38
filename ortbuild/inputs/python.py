"""Python interpreters, and environments of pinned wheels."""

import os
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import uv

from ortbuild import process
from ortbuild.files import link_or_copy
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target, host

SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def executable(prefix: Path, target: Target, version: str) -> Path:
    return prefix / ("python.exe" if target.os == "windows" else f"bin/python{version}")


def conda_python(fetcher: Fetcher, target: Target, version: str) -> tuple[Path, Path]:
    """A relocatable CPython for `target`: its prefix and its executable."""
    build = "*_cp" + version.replace(".", "") if int(version.split(".")[1]) >= 13 else "*cpython"
    prefix = conda_prefix(fetcher, [f"python {version}.* {build}"], target)
    return prefix, executable(prefix, target, version)


def host_python(fetcher: Fetcher, version: str, *, with_headers: bool = False) -> Path:
    """ortbuild's own interpreter if it will do, else conda-forge's."""
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
    if version == host().python and not free_threaded and (has_headers or not with_headers):
        return Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    return conda_python(fetcher, host(), version)[1]


def environment(store: Store, python: Path, wheels: Sequence[StoredWheel]) -> Path:
    """A virtual environment with exactly these wheels. Returns its interpreter."""
    interpreter = Path(SCRIPTS, "python.exe" if os.name == "nt" else "python")

    def fill(folder: Path) -> None:
        with store.scratch() as scratch:
            for wheel in wheels:
                wheel.unpacked(store)  # checked before uv sees it
                link_or_copy(wheel.path, scratch / wheel.name)
            _run_uv(store, "venv", "--no-project", "--allow-existing", "--python", python, folder)
            install = ["pip", "install", "--no-deps", "--no-index", "--no-cache", "--link-mode=copy"]
            _run_uv(store, *install, "--python", str(folder / interpreter), *scratch.iterdir())

    # An environment holds absolute paths, so a copy of the store elsewhere makes its own.
    key = fingerprint(store.root, python, sorted(wheel.sha256 for wheel in wheels))
    return store.tree(f"env-{key}", fill, volatile="*.pyc") / interpreter


def _run_uv(store: Store, *arguments: str | Path) -> None:
    """For what needs no index."""
    env = {"UV_CACHE_DIR": str(store.area("indexes") / "uv"), "UV_PYTHON_DOWNLOADS": "never"}
    process.run([uv.find_uv_bin(), "--no-config", "--offline", *arguments], env=env)


def numpy_headers(store: Store, wheels: Sequence[StoredWheel]) -> Path:
    numpy = next(wheel for wheel in wheels if wheel.name.startswith("numpy-"))
    return next(numpy.unpacked(store).glob("numpy/*core/include"))
