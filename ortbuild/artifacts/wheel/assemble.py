"""Turning a published or freshly compiled wheel into the recipe's own."""

import shutil
from pathlib import Path

from ortbuild.artifacts.custom_ops import add_custom_ops_to_package
from ortbuild.artifacts.settings import AssembleSettings
from ortbuild.artifacts.wheel.c_library import missing_c_library, settle_c_library
from ortbuild.artifacts.wheel.cuda import drop_nvidia_requirements, prepare_to_bundle_cuda
from ortbuild.artifacts.wheel.metadata import rewrite_metadata, stamp_package
from ortbuild.artifacts.wheel.plugins import add_plugins
from ortbuild.artifacts.wheel.trim import drop_duplicate_libraries, exclude_modules
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.binary.contents import Contents
from ortbuild.results import Report


def assemble_wheel(settings: AssembleSettings, original: Path, folder: Path) -> tuple[WheelTree, Report]:
    """Copy the unpacked wheel `original` to `folder`, and change the copy as the recipe asks."""
    shutil.copytree(original, folder)
    tree = WheelTree(folder)
    package = tree.root / "onnxruntime"

    report = exclude_modules(tree, settings.exclude_modules, settings.exclude_modules_origin)
    add_custom_ops_to_package(package, settings.custom_ops, settings.operator_packages)
    add_plugins(tree, settings.plugins)

    contents = Contents(tree.root, tree.filename, settings.target)
    settle_c_library(contents, is_wanted=settings.keeps_c_library)
    drop_duplicate_libraries(contents.rescanned())
    if settings.keeps_c_library:
        report += Report(tuple(missing_c_library(tree, settings.runtime_origin)))

    if settings.bundles_gpu_libraries:
        prepare_to_bundle_cuda(package / "capi", settings.target, settings.providers)
    if settings.target.is_jetson:
        drop_nvidia_requirements(tree)

    rewrite_metadata(tree, settings.name or tree.name, settings.local_version)
    stamp_package(tree)
    return tree, report
