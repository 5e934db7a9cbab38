"""What a cross compile takes from the target: its C and C++ libraries, and Python's and NumPy's headers."""

from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.compiler.settings import CompileSettings
from ortbuild.compiler.toolchains.cross import PINNED_TRIPLE, debian_release, libstdcxx_release
from ortbuild.files import files_under, link_or_copy
from ortbuild.inputs import lock_keys
from ortbuild.inputs.apt.debian import debian_root
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_MAX_AGE, Fetcher
from ortbuild.inputs.python import conda_python, numpy_headers
from ortbuild.inputs.wheels.fetch import fetch_wheels
from ortbuild.store import fingerprint
from ortbuild.targets import Target
from ortbuild.targets.tables import DebianRelease, compatibility_table


@dataclass(frozen=True)
class Sysroot:
    """The target's libraries and headers. They come from Debian, or from conda-forge for an older target."""

    folder: Path
    gcc: int | None
    """The GCC version of its libstdc++. Only a Debian sysroot has this."""
    compilers: Path | None
    """The folder of the pinned compilers that go with it. Only a conda-forge sysroot has this."""
    headers: dict[str, list[Path]]
    """The folders of Python's and NumPy's headers, by Python version."""


def fetch_sysroot(fetcher: Fetcher, settings: CompileSettings, builder: Target, numpy_requirement: str) -> Sysroot:
    target = settings.target
    release = debian_release(target)
    cxx_release = libstdcxx_release(target, settings.tree.oldest_gcc)
    if release and cxx_release:
        sysroot = _fetch_debian_sysroot(fetcher, settings, release, numpy_requirement)
        return sysroot if cxx_release == release else _with_libstdcxx_of(fetcher, sysroot, cxx_release, target)

    if not target.architecture.has_published_packages:
        problem = f"this source needs the libstdc++ of GCC {settings.tree.oldest_gcc}, which {target.name} lacks."
        raise settings.origins.error("target", problem, "Build an older release, or for a newer system.")

    prefix = conda_prefix(fetcher, compatibility_table().old_aarch64_toolchain, builder, TOOLS_MAX_AGE)
    pythons = settings.wheel_pythons
    headers = {python: _fetch_published_headers(fetcher, target, python, numpy_requirement) for python in pythons}
    return Sysroot(prefix / PINNED_TRIPLE / "sysroot", gcc=None, compilers=prefix / "bin", headers=headers)


def _with_libstdcxx_of(fetcher: Fetcher, sysroot: Sysroot, release: DebianRelease, target: Target) -> Sysroot:
    """Return a sysroot that has the same glibc, and the C++ headers and libraries of a later release."""
    packages = [f"libstdc++-{release.gcc}-dev", "libstdc++6", f"libgcc-{release.gcc}-dev", "libgcc-s1", "libatomic1"]
    newer = debian_root(fetcher, release.name, target.arch, packages, dependencies=False)

    def fill(root: Path) -> None:
        for layer in (sysroot.folder, newer):
            _lay_over(root, layer)

    # Both are folders in the store, where the parent's name is the key of the content.
    key = fingerprint(sysroot.folder.parent.name, newer.parent.name)
    return replace(sysroot, folder=fetcher.store.tree(f"sysroot-{key}", fill), gcc=release.gcc)


def _lay_over(root: Path, layer: Path) -> None:
    for file in files_under(layer):
        copy = root / file.relative_to(layer)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        if file.is_symlink():
            copy.symlink_to(file.readlink())
        else:
            link_or_copy(file, copy)


def _fetch_debian_sysroot(
    fetcher: Fetcher, settings: CompileSettings, release: DebianRelease, numpy_requirement: str
) -> Sysroot:
    target = settings.target
    packages = [f"libstdc++-{release.gcc}-dev", f"libpython{release.python}-dev"]
    folder = debian_root(fetcher, release.name, target.arch, packages)

    headers = {}
    for python in settings.wheel_pythons:
        if target.architecture.has_published_packages:
            headers[python] = _fetch_published_headers(fetcher, target, python, numpy_requirement)
        elif python == release.python:
            python_headers = folder / f"usr/include/python{python}"
            headers[python] = [python_headers, _fetch_debian_numpy_headers(fetcher, target, numpy_requirement)]
        else:
            problem = f"the only Python for {target.name} is its system's, {release.python}."
            raise settings.origins.error("python", problem, "Remove `python`.")
    return Sysroot(folder, gcc=release.gcc, compilers=None, headers=headers)


def _fetch_published_headers(fetcher: Fetcher, target: Target, python: str, numpy_requirement: str) -> list[Path]:
    """Return the headers of conda-forge's Python and of NumPy's wheel for the target."""
    wheels = fetch_wheels(fetcher, lock_keys.NUMPY_HEADERS, [numpy_requirement], target, python, max_age=TOOLS_MAX_AGE)
    prefix, _interpreter = conda_python(fetcher, target, python)
    return [prefix / f"include/python{python}", numpy_headers(fetcher.store, wheels)]


def _fetch_debian_numpy_headers(fetcher: Fetcher, target: Target, numpy_requirement: str) -> Path:
    """Return NumPy's headers from the Debian release that has the required major version.

    A module that is built against NumPy 2 loads with NumPy 1 too, so the release need not be the target's.
    """
    allows_numpy2 = numpy_requirement == "numpy"
    if allows_numpy2:
        root = debian_root(fetcher, "trixie", target.arch, ["python3-numpy-dev"], dependencies=False)
    else:
        root = debian_root(fetcher, "bookworm", target.arch, ["python3-numpy"], dependencies=False)

    config_header = min(root.glob("usr/lib/**/numpy/_numpyconfig.h"))
    return config_header.parent.parent
