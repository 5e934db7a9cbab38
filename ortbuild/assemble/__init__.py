"""Stage: turn a published or freshly compiled wheel into the recipe's own."""

import shutil
from pathlib import Path

from ortbuild.assemble.cuda import drop_nvidia_requirements, prepare_to_carry_cuda
from ortbuild.assemble.custom_ops import add_to_package, add_to_sdk
from ortbuild.assemble.metadata import corrected_requirements, rewrite_metadata
from ortbuild.assemble.trim import drop_duplicate_libraries, exclude_modules
from ortbuild.binary.contents import Contents
from ortbuild.binary.wheel import WheelTree
from ortbuild.plan import Plan
from ortbuild.results import Report

__all__ = ["add_to_sdk", "assemble_wheel", "corrected_requirements"]


def assemble_wheel(plan: Plan, original: Path, folder: Path) -> tuple[Contents, Report]:
    """`original` is an unpacked wheel, and stays as it is."""
    tree = WheelTree(shutil.copytree(original, folder))
    report = exclude_modules(tree, plan.recipe)
    add_to_package(tree.root / "onnxruntime", plan.recipe.custom_ops)
    drop_duplicate_libraries(Contents(tree.root, tree.filename, plan.target))
    if plan.recipe.gpu_libraries == "bundled":
        prepare_to_carry_cuda(tree.root / "onnxruntime" / "capi", plan)
    if plan.target.is_jetson:
        drop_nvidia_requirements(tree)
    rewrite_metadata(tree, plan.recipe.wheel.name or tree.name, plan.local_version)
    return Contents(tree.root, tree.filename, plan.bare_target), report
