"""Which releases of ONNX Runtime, versions of CUDA and GPUs go together. This is known before anything is fetched."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ortbuild.targets.compatibility import series
from ortbuild.targets.profile import Target, major_version, numbers
from ortbuild.targets.tables import GpuArchitectures, SourceRange, compatibility_table


class Clash(NamedTuple):
    problem: str
    fix: str


def source_clashes(ort: str, target: Target, parts: Collection[str], pythons: Collection[str]) -> Iterator[Clash]:
    """Yield the reasons why the release `ort` cannot be compiled for the target, each with the nearest that can.

    `parts` are the keys of the target that matter for this build, such as `cuda`.
    """
    versions = {}
    for part in parts:
        version = getattr(target, part)
        if version:
            versions[part] = version
    if pythons:
        versions["python"] = min(pythons, key=numbers)

    ranges = _ranges_for(versions)
    for label, supported in ranges.items():
        if not series(supported.first) <= series(ort) <= series(supported.up_to):
            yield Clash(f"ORT {ort} cannot be built for {label}.", _suggest_release(ort, target, ranges))


def _ranges_for(versions: dict[str, str]) -> dict[str, SourceRange]:
    """Return the ranges of releases that apply to these versions, by a label such as `CUDA 12.6`."""
    ranges = {}
    for row in compatibility_table().source_ranges:
        version = versions.get(row.part)
        if version and _starts_with(version, row.version):
            ranges[f"{row.name} {version}"] = row
    return ranges


def _starts_with(version: str, prefix: str) -> bool:
    prefix_numbers = numbers(prefix)
    return numbers(version)[: len(prefix_numbers)] == prefix_numbers


def _suggest_release(ort: str, target: Target, ranges: dict[str, SourceRange]) -> str:
    oldest = max((supported.first for supported in ranges.values()), key=numbers)
    newest = min((supported.up_to for supported in ranges.values()), key=numbers)
    if series(oldest) > series(newest):
        return f"No release fits {' with '.join(ranges)}. Change the target or `python`."

    nearest = oldest if series(ort) < series(oldest) else newest
    return f"The nearest release that fits {target.name} is {nearest}."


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
