"""What an artifact is made of, read while it lies unpacked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.packages import GRAFTS, NOTICE, Package
from ortbuild.files import file_hash, read_json
from ortbuild.inputs.provenance import Input

_LARGE = 2**20
_LARGEST_NOTICE = 2**22


@dataclass(frozen=True)
class ArtifactInventory:
    packages: Sequence[Input]
    """Python packages, the interpreter's parts and models."""
    grafts: dict[str, Package | None]
    """By file name. None for a library from a plain folder."""
    natives: dict[str, str]
    """The SHA-256 of each native binary, by its path."""
    sizes: dict[str, int]
    """Unpacked, the largest first: large files alone, the others by their folder."""
    notices: dict[str, str]
    """Licence texts, by their path."""


def read_inventory(contents: Contents, packages: Sequence[Input] = ()) -> ArtifactInventory:
    files = {contents.relative(file): file for file in contents.files if file.is_file() and not file.is_symlink()}
    sizes = Counter[str]()
    for name, file in files.items():
        size = file.stat().st_size
        sizes[name if size >= _LARGE else _group(name)] += size
    lists = (read_json(file, {}) for name, file in files.items() if name.endswith(f"licenses/{GRAFTS}"))
    return ArtifactInventory(
        packages,
        {name: Package(**known) if known else None for listed in lists for name, known in listed.items()},
        {contents.relative(binary.path): file_hash(binary.path) for binary in contents.all_binaries},
        dict(sizes.most_common()),
        {name: file.read_text("utf-8", "replace") for name, file in files.items() if _is_notice(name, file)},
    )


def _group(name: str) -> str:
    site, mark, rest = name.rpartition("packages/")
    top, slash, _ = rest.partition("/")
    return f"{site}{mark}{f'{top}/' if slash else ''}*"


def _is_notice(name: str, file: Path) -> bool:
    is_code = file.suffix in (".py", ".pyc", ".pyi", ".json", ".so", ".dll", ".pyd", ".onnx", ".h")
    is_named = "licenses/" in name or NOTICE.search(file.name)
    return bool(is_named) and not is_code and file.stat().st_size < _LARGEST_NOTICE
