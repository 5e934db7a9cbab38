"""Which ORT releases, CUDA versions and GPUs go together, known before anything is fetched."""

from collections.abc import Collection, Iterator

from ortbuild.targets.compatibility import series
from ortbuild.targets.profile import Target, numbers
from ortbuild.targets.tables import compatibility_table


def source_clashes(
    ort: str, target: Target, parts: Collection[str], pythons: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Why that release cannot be built for the target, and the nearest that can. `parts` are as in the table."""
    versions = {part: getattr(target, part) for part in parts if getattr(target, part)}
    if pythons:
        versions["python"] = min(pythons, key=numbers)
    rules = {
        f"{row.name} {versions[row.part]}": row
        for row in compatibility_table().source_ranges
        if row.part in versions and _starts_with(versions[row.part], row.version)
    }
    lowest = max((row.first for row in rules.values()), key=numbers, default="0")
    highest = min((row.up_to for row in rules.values()), key=numbers, default="999")
    if series(lowest) <= series(highest):
        nearest = lowest if series(ort) < series(lowest) else highest
        fix = f"The nearest release that fits {target.name} is {nearest}."
    else:
        fix = f"No release fits {' with '.join(rules)}. Change the target or `python`."
    for name, row in rules.items():
        if not series(row.first) <= series(ort) <= series(row.up_to):
            yield f"ORT {ort} cannot be built for {name}.", fix


def _starts_with(version: str, prefix: str) -> bool:
    return numbers(version)[: len(numbers(prefix))] == numbers(prefix)


def gpu_clashes(target: Target) -> Iterator[tuple[str, str]]:
    """GPUs of the target for which its own CUDA cannot compile."""
    if not target.cuda:
        return
    cuda = numbers(target.cuda)
    for gpu in target.cuda_architectures:
        row = next(row for row in compatibility_table().gpu_architectures if gpu <= row.up_to_sm)
        if cuda < numbers(row.first_cuda)[: len(cuda)]:
            yield f"CUDA {target.cuda} cannot compile for sm_{gpu}.", f"That GPU needs CUDA {row.first_cuda} or later."
        elif row.last_major and cuda[0] > row.last_major:
            yield f"CUDA {target.cuda} has dropped sm_{gpu}.", f"That GPU needs CUDA {row.last_major} or older."
