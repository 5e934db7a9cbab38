"""Which versions of CUDA and GPUs go together. This is known before anything is fetched."""

from collections.abc import Iterator
from typing import NamedTuple

from ortbuild.targets.profile import Target
from ortbuild.targets.tables import compatibility_table
from ortbuild.targets.versions import numbers


class Clash(NamedTuple):
    problem: str
    fix: str


def gpu_clashes(target: Target) -> Iterator[Clash]:
    """Yield a clash for each GPU of the target that the target's own CUDA cannot compile for."""
    if not target.cuda:
        return
    cuda = numbers(target.cuda)
    rows = compatibility_table().gpu_architectures

    for gpu in target.cuda_architectures:
        support = next((row for row in rows if gpu <= row.up_to_sm), rows[-1])
        # A target that states only `11` is not taken to be older than 11.4.
        first_cuda = numbers(support.first_cuda)[: len(cuda)]
        if cuda < first_cuda:
            problem = f"CUDA {target.cuda} cannot compile for sm_{gpu}."
            yield Clash(problem, f"That GPU needs CUDA {support.first_cuda} or later.")
        elif support.last_major and cuda[0] > support.last_major:
            problem = f"CUDA {target.cuda} has dropped sm_{gpu}."
            yield Clash(problem, f"That GPU needs CUDA {support.last_major} or older.")
