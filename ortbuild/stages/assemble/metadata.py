"""The wheel's new identity, and corrections to what upstream's metadata gets wrong."""

import re
import shutil
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ortbuild.binary.wheel import WheelTree, set_headers
from ortbuild.errors import BadInput
from ortbuild.targets.compatibility import supports_numpy2

_NOTICES = ("LICENSE", "ThirdPartyNotices.txt")


def corrected_requirements(lines: Iterable[str], version: str) -> list[Requirement]:
    try:
        requirements = [Requirement(line) for line in lines]
    except InvalidRequirement as error:
        raise BadInput(f"ONNX Runtime has an invalid requirement: {error}", "Correct it at its source.") from None
    for requirement in list(requirements):
        name = canonicalize_name(requirement.name)
        if name == "numpy" and not supports_numpy2(version) and requirement.specifier.contains("2.0.0"):
            requirement.specifier &= "<2"
        # From CUDA 13 on, NVIDIA's toolkit wheels have no suffix, and 1.27.0 names ones that do not exist.
        requirement.name = re.sub(r"^(nvidia-cu(da-.+|fft|rand|blas))-cu13$", r"\1", requirement.name)
        # The provider links with cuBLAS, which the `cuda` extra omits.
        if name.startswith("nvidia-cuda-runtime") and not any("cublas" in other.name for other in requirements):
            requirements.append(Requirement(str(requirement).replace("cuda-runtime", "cublas")))
    return requirements


def rewrite_metadata(tree: WheelTree, name: str, local_version: str) -> None:
    old_name, old_stem, metadata = tree.name, tree.dist_info.stem, tree.dist_info / "METADATA"
    requirements = corrected_requirements(tree.metadata.get_all("Requires-Dist", []), tree.version.public)
    set_headers(metadata, "Requires-Dist", map(str, requirements))
    set_headers(metadata, "Version", [str(Version(f"{tree.version.public}+{local_version}"))])
    set_headers(metadata, "Name", [name])
    if canonicalize_name(name) != canonicalize_name(old_name):
        set_headers(metadata, "Provides-Dist", [old_name])
    # Licence scanners look in .dist-info, and upstream keeps these only in the package.
    for notice in (tree.root / "onnxruntime" / file for file in _NOTICES):
        if notice.is_file() and not any(tree.dist_info.rglob(notice.name)):
            (tree.dist_info / "licenses").mkdir(exist_ok=True)
            shutil.copy(notice, tree.dist_info / "licenses")
    new_stem = tree.stem
    for suffix in (".dist-info", ".data"):
        if (tree.root / f"{old_stem}{suffix}").exists():
            (tree.root / f"{old_stem}{suffix}").rename(tree.root / f"{new_stem}{suffix}")


def runtime_requirements(lines: Iterable[str], version: str) -> list[str]:
    """What pip would install with the wheel: everything but its extras."""
    requirements = corrected_requirements(lines, version)
    return [str(requirement) for requirement in requirements if "extra" not in str(requirement.marker)]
