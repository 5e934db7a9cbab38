"""What a cross compile takes from the target: its C and C++ libraries, and Python's and NumPy's headers."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild.inputs import lock_keys
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.debian import debian_root
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.python import conda_python, numpy_headers
from ortbuild.inputs.wheels import fetch_wheels
from ortbuild.stages.source.cross import debian_release
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets import Target
from ortbuild.targets.tables import compatibility_table


@dataclass(frozen=True)
class Sysroot:
    folder: Path
    gcc: int | None
    """The version of its libstdc++, if it is Debian's."""
    compilers: Path | None
    """The folder of the pinned compilers that go with it, if it is conda-forge's."""
    headers: dict[str, list[Path]]
    """By Python version."""


def fetch_sysroot(fetcher: Fetcher, settings: CompileSettings, builder: Target, numpy: str) -> Sysroot:
    target = settings.target
    pythons = settings.pythons if settings.makes_wheel else ()
    if not (release := debian_release(target)):
        pinned = conda_prefix(fetcher, compatibility_table().old_aarch64_toolchain.packages, builder, TOOLS_STAY_FRESH)
        headers = {python: _headers(fetcher, target, python, numpy) for python in pythons}
        return Sysroot(pinned / "aarch64-conda-linux-gnu" / "sysroot", None, pinned / "bin", headers)
    packages = [f"libstdc++-{release.gcc}-dev", f"libpython{release.python}-dev"]
    folder = debian_root(fetcher, release.name, target.arch, packages)
    headers = {}
    for python in pythons:
        if target.architecture.has_published_packages:
            headers[python] = _headers(fetcher, target, python, numpy)
        elif python == release.python:
            headers[python] = [folder / f"usr/include/python{python}", _debian_numpy(fetcher, target, numpy)]
        else:
            problem = f"the only Python for {target.name} is its system's, {release.python}."
            raise settings.origins.error("python", problem, "Remove `python`.")
    return Sysroot(folder, release.gcc, None, headers)


def _headers(fetcher: Fetcher, target: Target, python: str, numpy: str) -> list[Path]:
    wheels = fetch_wheels(fetcher, lock_keys.NUMPY_HEADERS, [numpy], target, python, fresh_for=TOOLS_STAY_FRESH)
    own = conda_python(fetcher, target, python)[0] / f"include/python{python}"
    return [own, numpy_headers(fetcher.store, wheels)]


def _debian_numpy(fetcher: Fetcher, target: Target, numpy: str) -> Path:
    """A module that is built against NumPy 2 loads with NumPy 1 too, so the release need not be the target's."""
    release, package = ("trixie", "python3-numpy-dev") if numpy == "numpy" else ("bookworm", "python3-numpy")
    root = debian_root(fetcher, release, target.arch, [package], dependencies=False)
    return next(file for file in sorted(root.glob("usr/lib/**/numpy/_numpyconfig.h"))).parents[1]
