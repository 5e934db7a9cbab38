"""What slots.cmake found in the configured tree."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

KERNELS = "onnxruntime_providers"
CUDA_KERNELS = "onnxruntime_providers_cuda"
BINDING = "onnxruntime_pybind11_state"
_NOT_CODE = re.compile(r'R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'|//[^\n]*|/\*.*?\*/', re.DOTALL)


@dataclass(frozen=True)
class Slot:
    """A file that is compiled in the stead of one source."""

    target: str
    file: Path
    source: str
    """Relative to the slot, so the same in every workspace."""

    @cached_property
    def text(self) -> str:
        return (self.file.parent / self.source).read_text(encoding="utf-8-sig", errors="replace")

    @cached_property
    def code(self) -> str:
        """The source without comments and literals."""
        return _NOT_CODE.sub(" ", self.text)

    @property
    def name(self) -> str:
        return Path(self.source).name

    @property
    def is_device_code(self) -> bool:
        """Whether nvcc compiles it."""
        return self.file.suffix == ".cu"

    @cached_property
    def included_stems(self) -> frozenset[str]:
        """The names, without folder and suffix, of the headers that it includes itself."""
        headers = re.findall(r'^\s*#\s*include\s*"([^"]+)"', self.text, re.MULTILINE)
        return frozenset(Path(header).stem for header in headers)


@dataclass(frozen=True)
class SlotTable:
    folder: Path
    compiler_id: str
    compiler: str
    nm: str
    targets: tuple[str, ...]
    slots: tuple[Slot, ...]


def read_slot_table(build: Path) -> SlotTable | None:
    folder = build / "ortbuild"
    if not (folder / "inventory.txt").exists():
        return None
    rows = [line.split("\t") for line in (folder / "inventory.txt").read_text(encoding="utf-8").splitlines()]
    facts = {row[0]: row[1:] for row in rows}
    slots = tuple(dict.fromkeys(Slot(row[1], folder / row[2], row[3]) for row in rows if row[0] == "slot"))
    compiler_id, compiler = facts["compiler"]
    return SlotTable(folder, compiler_id, compiler, facts["nm"][0], tuple(facts["targets"]), slots) if slots else None
