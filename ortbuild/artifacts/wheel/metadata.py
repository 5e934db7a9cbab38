"""Giving the wheel its new name and version, and correcting the mistakes in upstream's metadata."""

import re
import shutil
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ortbuild.binary.archives.wheel import WheelTree, set_headers
from ortbuild.binary.layout import BUILD_STAMP
from ortbuild.errors import BadInput
from ortbuild.targets.compatibility import supports_numpy2

_LICENCE_FILES = ("LICENSE", "ThirdPartyNotices.txt")
_TOOLKIT_WHEEL_WITH_CU13_SUFFIX = re.compile(r"nvidia-(cuda-.+|cufft|curand|cublas)-cu13")


def corrected_requirements(lines: Iterable[str], version: str) -> list[Requirement]:
    """Parse the Requires-Dist lines of that version of ONNX Runtime, and correct their known mistakes."""
    try:
        requirements = [Requirement(line) for line in lines]
    except InvalidRequirement as error:
        raise BadInput(f"ONNX Runtime has an invalid requirement: {error}", "Correct it at its source.") from None

    for requirement in requirements:
        needs_numpy1 = canonicalize_name(requirement.name) == "numpy" and not supports_numpy2(version)
        if needs_numpy1 and requirement.specifier.contains("2.0.0"):
            requirement.specifier &= "<2"
        # From CUDA 13 on, NVIDIA's toolkit wheels have no suffix. ONNX Runtime 1.27.0 names ones that do not exist.
        if _TOOLKIT_WHEEL_WITH_CU13_SUFFIX.fullmatch(requirement.name):
            requirement.name = requirement.name.removesuffix("-cu13")

    # The CUDA provider links with cuBLAS, which the `cuda` extra may omit.
    cuda = [each for each in requirements if canonicalize_name(each.name).startswith("nvidia-cuda-runtime")]
    if cuda and not any("cublas" in requirement.name for requirement in requirements):
        requirements.append(Requirement(str(cuda[0]).replace("cuda-runtime", "cublas")))
    return requirements


def runtime_requirements(lines: Iterable[str], version: str) -> list[str]:
    """Return what pip would install with the wheel: every requirement that is not part of an extra."""
    requirements = corrected_requirements(lines, version)
    return [str(requirement) for requirement in requirements if "extra" not in str(requirement.marker)]


def rewrite_metadata(tree: WheelTree, name: str, local_version: str) -> None:
    old_name = tree.name
    old_stem = tree.dist_info.stem
    public_version = tree.version.public
    new_version = Version(f"{public_version}+{local_version}")
    requirements = corrected_requirements(tree.metadata.get_all("Requires-Dist", []), public_version)

    metadata_file = tree.dist_info / "METADATA"
    set_headers(metadata_file, "Requires-Dist", [str(requirement) for requirement in requirements])
    set_headers(metadata_file, "Version", [str(new_version)])
    set_headers(metadata_file, "Name", [name])
    if canonicalize_name(name) != canonicalize_name(old_name):
        set_headers(metadata_file, "Provides-Dist", [old_name])

    _copy_licences_to_dist_info(tree)

    new_stem = tree.stem  # it follows METADATA
    for suffix in (".dist-info", ".data"):
        folder = tree.root / f"{old_stem}{suffix}"
        if folder.exists():
            folder.rename(tree.root / f"{new_stem}{suffix}")


def stamp_package(tree: WheelTree) -> None:
    """Let a running program tell its build. Any other wheel that is installed on top replaces this file."""
    init_file = tree.root / "onnxruntime" / "__init__.py"
    if not init_file.is_file():
        return
    source = BUILD_STAMP.sub(b"", init_file.read_bytes())
    init_file.write_bytes(source + f'\n__ortbuild__ = "{tree.name}=={tree.version}"\n'.encode())


def _copy_licences_to_dist_info(tree: WheelTree) -> None:
    """Licence scanners look in .dist-info, and upstream keeps these files only in the package."""
    licences_folder = tree.dist_info / "licenses"
    for file_name in _LICENCE_FILES:
        licence = tree.root / "onnxruntime" / file_name
        is_already_there = any(tree.dist_info.rglob(file_name))
        if licence.is_file() and not is_already_there:
            licences_folder.mkdir(exist_ok=True)
            shutil.copy(licence, licences_folder)
