"""The keys under which a lock stores its pins.

They read like English, but they are identifiers of lock format 1: change one, and stored locks stop working.
"""

from collections.abc import Sequence

from ortbuild.targets import Target

SOURCE = "source"
PUBLISHED_SDK = "published SDK"
BUNDLE_PYTHON = "bundle Python"
BOARD_FILES = "JetPack files of the board"
DEBIAN_APP_PACKAGES = "origin of armv7 packages"
"""Marks a lock whose bundle takes NumPy and similar packages from Debian."""

# The purposes of a set of wheels. The function `wheels` turns one into a key.
RUNTIME = "runtime"
BUILD_TOOLS = "build tools"
NUMPY_HEADERS = "NumPy's headers"
PROOF_PACKAGES = "proof packages"
PLUGINS = "plugins"
CUSTOM_OPS = "custom operators"
DEPENDENTS = "packages of verify.with"
NEWEST_DEPENDENTS = "newest packages of verify.with"
APP_PACKAGES = "app packages"
APP_PACKAGES_WITH_TOOLS = "app packages with ORT's tools"
PYINSTALLER = "PyInstaller"
NVIDIA_LIBRARIES = "NVIDIA's libraries"
NVIDIA_ARM_LIBRARIES = "NVIDIA's Arm libraries"
OWN_REQUIREMENTS = "ortbuild's requirements"


def reference(requirement_or_version: str | None) -> str:
    """Return the purpose of the reference runtime's wheels."""
    return f"reference {requirement_or_version or 'newest'}"


def reference_custom_ops(requirement: str) -> str:
    """Return the purpose of the wheel that gives the reference a package's custom operators."""
    return f"reference's {requirement}"


def target_reference(requirement: str) -> str:
    """Return the purpose of the official wheels that run beside the artifact. A lock may lack them."""
    return f"target's reference {requirement}"


def wheels(purpose: str, target: Target, python: str) -> str:
    machine = f"host {target.system}" if target.is_host else target.name
    return f"{purpose} ({machine}, Python {python})"


def conda(specs: Sequence[str], target: Target, subdir: str) -> str:
    machine = subdir if target.is_host else target.name
    return f"conda {', '.join(specs)} ({machine})"


def debian(release: str, arch: str, packages: Sequence[str], *, dependencies: bool) -> str:
    key = f"debian {release} {arch}: {' '.join(packages)}"
    return key if dependencies else f"{key} alone"


def image(name: str, arch: str | None) -> str:
    """Return the key of an image. Give `arch` for a name that means another image on each architecture."""
    return f"image {name} ({arch})" if arch else f"image {name}"


def dependency(name: str, sha1: str | None = None) -> str:
    """Return the key of an entry of deps.txt. Give `sha1` for upstream's own entry, but not for an override."""
    return f"dependency {name} {sha1}" if sha1 else f"dependency {name}"


def jetpack_file(name: str) -> str:
    return f"JetPack file {name}"
