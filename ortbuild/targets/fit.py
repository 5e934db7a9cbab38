"""Which versions of CUDA and GPUs go together. This is known before anything is fetched."""

from collections.abc import Iterator
from typing import NamedTuple

from ortbuild.targets.profile import Target
from ortbuild.targets.tables import GpuArchitectures, compatibility_table
from ortbuild.targets.versions import major_version, numbers


class Clash(NamedTuple):
    problem: str
    fix: str


def gpu_clashes(target: Target) -> Iterator[Clash]:
    """Yield a clash for each GPU of the target that the target's own CUDA cannot compile for."""
    if not target.cuda:
        return
    cuda = numbers(target.cuda)

    for gpu in target.cuda_architectures:
        support = _cuda_support_for(gpu)
        # A target that states only `11` is not taken to be older than 11.4.
        first_cuda = numbers(support.first_cuda)[: len(cuda)]
        if cuda < first_cuda:
            yield Clash(
                problem=f"CUDA {target.cuda} cannot compile for sm_{gpu}.",
                fix=f"That GPU needs CUDA {support.first_cuda} or later.",
            )
        elif support.last_major and major_version(target.cuda) > support.last_major:
            yield Clash(
                problem=f"CUDA {target.cuda} has dropped sm_{gpu}.",
                fix=f"That GPU needs CUDA {support.last_major} or older.",
            )


def _cuda_support_for(gpu: int) -> GpuArchitectures:
    rows = compatibility_table().gpu_architectures
    for row in rows:
        if gpu <= row.up_to_sm:
            return row
    return rows[-1]
