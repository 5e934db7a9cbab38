"""Stage: turn a published or freshly compiled runtime into the recipe's own wheel and SDK."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree
from ortbuild.files import file_hash
from ortbuild.results import Report
from ortbuild.stages.assemble.cuda import drop_nvidia_requirements, prepare_to_bundle_cuda
from ortbuild.stages.assemble.custom_ops import add_to_package, add_to_sdk
from ortbuild.stages.assemble.metadata import rewrite_metadata
from ortbuild.stages.assemble.settings import AssembleSettings
from ortbuild.stages.assemble.trim import drop_duplicate_libraries, exclude_modules
from ortbuild.store import fingerprint

__all__ = ["AssembleSettings", "assemble_fingerprint", "assemble_sdk", "assemble_wheel"]


def assemble_wheel(settings: AssembleSettings, original: Path, folder: Path) -> tuple[WheelTree, Report]:
    """`original` is an unpacked wheel, and stays as it is."""
    tree = WheelTree(shutil.copytree(original, folder))
    report = exclude_modules(tree, settings.exclude_modules, settings.exclude_modules_origin)
    add_to_package(tree.root / "onnxruntime", settings.custom_ops)
    drop_duplicate_libraries(Contents(tree.root, tree.filename, settings.target))
    if settings.bundles_gpu_libraries:
        prepare_to_bundle_cuda(tree.root / "onnxruntime" / "capi", settings)
    if settings.target.is_jetson:
        drop_nvidia_requirements(tree)
    rewrite_metadata(tree, settings.name or tree.name, settings.local_version)
    return tree, report


def assemble_sdk(settings: AssembleSettings, installed: Path, version: str, models: Sequence[Path]) -> str:
    """Complete the folder that CMake has installed into, and return the SDK's name."""
    add_to_sdk(installed, settings.custom_ops)
    for model in models:
        (installed / "models").mkdir(exist_ok=True)
        shutil.copyfile(model, installed / "models" / model.name)
    return f"{settings.name or 'onnxruntime'}-{version}+{settings.local_version}-{settings.target.system}"


def assemble_fingerprint(settings: AssembleSettings) -> str:
    """Everything besides the original on which the assembled wheel depends."""
    return fingerprint(asdict(settings), [file_hash(library) for library in settings.custom_ops])
