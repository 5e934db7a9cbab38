"""Which ORT releases, CUDA versions and GPUs go together, known before anything is fetched."""

from collections.abc import Collection, Iterator

from ortbuild.targets.compatibility import series, table
from ortbuild.targets.profile import Target, numbers


def source_clashes(
    ort: str, target: Target, parts: Collection[str], pythons: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Why that release cannot be built for the target, and the nearest that can. `parts` are as in the table."""
    has = {part: getattr(target, part) for part in parts if getattr(target, part)}
    has |= {"python": min(pythons, key=numbers)} if pythons else {}
    rules = [
        (f"{row['name']} {has[row['part']]}", row)
        for row in table()["source_ranges"]
        if row["part"] in has and numbers(has[row["part"]])[: len(numbers(row["version"]))] == numbers(row["version"])
    ]
    lowest = max((row.get("from", "0") for _, row in rules), key=numbers, default="0")
    highest = min((row.get("up_to", "999") for _, row in rules), key=numbers, default="999")
    for name, row in rules:
        if not series(row.get("from", "0")) <= series(ort) <= series(row.get("up_to", "999")):
            nearest = lowest if series(ort) < series(lowest) else highest
            fix = f"The nearest release that fits {target.name} is {nearest}."
            impossible = f"No release fits {' with '.join(name for name, _ in rules)}. Change the target or `python`."
            yield f"ORT {ort} cannot be built for {name}.", fix if series(lowest) <= series(highest) else impossible


def gpu_clashes(target: Target) -> Iterator[tuple[str, str]]:
    """GPUs of the target for which its own CUDA cannot compile."""
    for gpu in target.cuda_architectures if target.cuda else ():
        row = next(row for row in table()["gpu_architectures"] if gpu <= row["up_to_sm"])
        cuda = numbers(target.cuda or "")
        if cuda < numbers(row["from"])[: len(cuda)]:
            yield f"CUDA {target.cuda} cannot compile for sm_{gpu}.", f"That GPU needs CUDA {row['from']} or later."
        elif cuda[0] > row.get("last_major", 999):
            yield f"CUDA {target.cuda} has dropped sm_{gpu}.", f"That GPU needs CUDA {row['last_major']} or older."
