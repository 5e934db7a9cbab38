"""`gpu_libraries: bundled`: NVIDIA's wheels, from which the repair takes what the CUDA provider loads."""

from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.errors import BadInput
from ortbuild.files import files_under
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.plan import Plan
from ortbuild.providers.cuda import runtime_packages
from ortbuild.providers.loading import needed_majors
from ortbuild.source.gather import SourceInputs
from ortbuild.targets import numbers


def fetch_gpu_libraries(fetcher: Fetcher, plan: Plan, origin: StoredWheel | SourceInputs) -> list[Path]:
    """Their folders. A finished wheel tells which versions it needs; a compile will need the target's."""
    if plan.recipe.gpu_libraries == "system":
        return []
    majors = {part: numbers(stated)[0] for part in ("cuda", "cudnn") if (stated := getattr(plan.target, part))}
    if isinstance(origin, StoredWheel):
        for binary in Contents(origin.unpacked(fetcher.store), origin.name, plan.target).binaries.values():
            majors |= needed_majors(binary)
    if not {"cuda", "cudnn"} <= majors.keys():
        raise BadInput(
            f"{plan.recipe.where('gpu_libraries')}: nothing tells which CUDA and cuDNN to carry.",
            "State `cuda` and `cudnn` in the target.",
        )
    wanted = runtime_packages(majors["cuda"], majors["cudnn"])
    wheels = fetch_wheels(fetcher, "NVIDIA's libraries", wanted, plan.target, plan.pythons[0])
    files = (file for wheel in wheels for file in files_under(wheel.unpacked(fetcher.store)))
    return list(dict.fromkeys(file.parent for file in files if {".so", ".dll"} & set(file.suffixes)))
