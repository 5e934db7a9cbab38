"""A Linux target's system, as a folder: its libraries and its Python, and little else."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.debian import debian_root
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.python import conda_python
from ortbuild.targets import Target
from ortbuild.targets.compatibility import release_standing_in

_BASE = ("libc6", "libstdc++6", "libcrypt1", "zlib1g", "dash")


@dataclass(frozen=True)
class SystemRoot:
    folder: Path
    description: str
    python: Path | None
    """Inside `folder` if the release has that version, else in a prefix of its own."""


def system_root(fetcher: Fetcher, target: Target, python: str | None) -> SystemRoot:
    if target.libc != "glibc":
        raise MissingPrerequisiteError("There is no root to run a musl target in.", "Use --device with such a machine.")
    release = release_standing_in(target)
    packages = list(_BASE)
    if python == release.python:
        packages += [f"python{python}", *([] if target.architecture.has_published_packages else ["python3-numpy"])]
    folder = debian_root(fetcher, release.name, target.arch, packages)
    description = f"a clean Debian {release.name} root (glibc {release.glibc})"
    if python in (None, release.python):
        return SystemRoot(folder, description, folder / f"usr/bin/python{python}" if python else None)
    return SystemRoot(folder, description, conda_python(fetcher, target, str(python))[1])
