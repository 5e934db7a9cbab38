"""Packages that install different files at one path. An installer lets the last one win, and says nothing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.errors import BadInput
from ortbuild.files import file_hash, name_some
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.results import Finding
from ortbuild.store import Store

_CODE = re.compile(r"\.(py|so(\.\d+)*|pyd|dll|dylib)$")
# Many wheels have these at their top by mistake, and nothing imports them.
_STRAYS = re.compile(r"(tests?|docs?|examples?|benchmarks?|scripts)/|(setup|conftest|__init__)\.py$")
_NAMESPACE_CODE = re.compile(rb"extend_path|declare_namespace")
_COMMENT = re.compile(rb'""".*?"""|#[^\n]*', re.DOTALL)


class _Clash(NamedTuple):
    first: StoredWheel
    last: StoredWheel
    files: dict[str, tuple[Path, Path]]
    """Each wheel's file, by the path that both get."""


def refuse_clashes(store: Store, wheels: Sequence[StoredWheel], where: str) -> None:
    """Refuse two packages whose code would be mixed."""
    for first, last, files in _clashes(store, wheels):
        code = [Path(path) for path, both in files.items() if _is_code(path, both)]
        if code:
            kept, dropped = (first, last) if first.project.endswith("-headless") else (last, first)
            raise BadInput(
                f"{where}: {first.project} and {last.project} would overwrite each other's {name_some(code)}.",
                f"Keep one of them. Under `bundle`, `replace: {{{dropped.project}: {kept.project}}}` keeps "
                f"{kept.project}, whichever package requires the other.",
            )


def overwritten_files(store: Store, wheels: Sequence[StoredWheel]) -> Iterator[Finding]:
    """Report the clashes that `refuse_clashes` lets pass."""
    for first, last, files in _clashes(store, wheels):
        message = f"It overwrites {first.project}'s {name_some([Path(path) for path in files])}."
        fix = "If the app needs those, keep one of the two packages with `bundle.replace`."
        yield Finding("package-clash", "warning", last.name, message, fix)


def _clashes(store: Store, wheels: Sequence[StoredWheel]) -> list[_Clash]:
    owners: dict[str, tuple[StoredWheel, Path]] = {}
    clashes: dict[tuple[str, str], _Clash] = {}
    for wheel in wheels:
        for path, file in WheelTree(wheel.unpacked(store)).installed_files().items():
            owner, other_file = owners.setdefault(path, (wheel, file))
            if owner is not wheel and file_hash(file) != file_hash(other_file):
                clash = clashes.setdefault((owner.name, wheel.name), _Clash(owner, wheel, {}))
                clash.files[path] = (other_file, file)
    return list(clashes.values())


def _is_code(path: str, files: Sequence[Path]) -> bool:
    if not _CODE.search(path) or _STRAYS.match(path):
        return False
    return not all(_only_marks_a_namespace(file) for file in files)


def _only_marks_a_namespace(file: Path) -> bool:
    if file.name != "__init__.py":
        return False
    code = _COMMENT.sub(b"", file.read_bytes()).strip()
    return not code or _NAMESPACE_CODE.search(code) is not None
