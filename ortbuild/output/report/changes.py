"""What was taken out of a runtime, and what was put in."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from ortbuild.files import files_under
from ortbuild.results import Changes

_METADATA_FOLDER_SUFFIXES = (".dist-info", ".data")


def changes_between(original: Path, finished: Path, archive: Path, size_before: int | None) -> Changes:
    """Compare two unpacked folders. `archive` is the file that `finished` was packed into."""
    before = _sizes_by_path(original)
    after = _sizes_by_path(finished)
    return Changes(
        artifact=archive.name,
        size_before=size_before,
        size_after=archive.stat().st_size,
        unpacked_before=sum(before.values()),
        unpacked_after=sum(after.values()),
        removed=_only_in(before, after),
        added=_only_in(after, before),
    )


def _sizes_by_path(root: Path) -> dict[str, int]:
    sizes = {}
    for file in files_under(root):
        top, *rest = file.relative_to(root).parts
        suffix = Path(top).suffix
        if suffix in _METADATA_FOLDER_SUFFIXES:  # such a folder is renamed with the wheel
            top = f"*{suffix}"
        sizes["/".join([top, *rest])] = 0 if file.is_symlink() else file.stat().st_size
    return sizes


def _only_in(sizes: Mapping[str, int], others: Collection[str]) -> dict[str, int]:
    """Return the files that `others` lacks, each counted under the highest folder that it lacks as a whole."""
    other_folders = {folder for path in others for folder in PurePosixPath(path).parents}
    totals: Counter[str] = Counter()
    for path, size in sizes.items():
        if path in others:
            continue
        absent_folders = [folder for folder in PurePosixPath(path).parents if folder not in other_folders]
        totals[f"{absent_folders[-1]}/" if absent_folders else path] += size
    return dict(sorted(totals.items()))
