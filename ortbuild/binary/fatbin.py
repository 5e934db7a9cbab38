"""Which GPUs a library's CUDA code runs on. Only headers are read, so size costs nothing."""

import struct
from dataclasses import dataclass

from ortbuild.binary.facts import Binary
from ortbuild.targets.profile import TEGRA_GPUS

_MAGIC = 0xBA55ED50
_CONTAINER = struct.Struct("<IHHQ")  # magic, version, header size, content size
_ENTRY = struct.Struct("<HxxIQ12xI8xQ")  # kind, header size, payload size, architecture, flags
_PTX, _MACHINE_CODE = 1, 2
_SUFFIXES = {0x100000: "a", 0x200000: "f"}


@dataclass(frozen=True, order=True)
class GpuCode:
    is_ptx: bool
    architecture: int
    suffix: str = ""

    def __str__(self) -> str:
        return f"{'compute' if self.is_ptx else 'sm'}_{self.architecture}{self.suffix}"

    def runs_on(self, gpu: int) -> bool:
        if self.architecture == gpu:
            return True
        if self.architecture > gpu or self.suffix == "a":
            return False
        if self.is_ptx and not self.suffix:
            return True
        if {gpu, self.architecture} & TEGRA_GPUS:  # they take no machine code but their own
            return False
        return self.architecture // 10 == gpu // 10


def gpu_code(binary: Binary) -> list[GpuCode]:
    found: set[GpuCode] = set()
    start, size = binary.fatbin or (0, 0)
    place, end = start, min(start + size, binary.path.stat().st_size)
    with binary.path.open("rb", buffering=0) as stream:
        while place + _CONTAINER.size <= end:
            stream.seek(place)
            magic, _, header_size, content_size = _CONTAINER.unpack(stream.read(_CONTAINER.size))
            if magic != _MAGIC or header_size < _CONTAINER.size:
                place += 8  # containers are padded to their alignment
                continue
            entry, place = place + header_size, place + header_size + content_size
            while entry + _ENTRY.size <= min(place, end):
                stream.seek(entry)
                kind, entry_header, payload, architecture, flags = _ENTRY.unpack(stream.read(_ENTRY.size))
                if kind in (_PTX, _MACHINE_CODE):
                    suffix = "".join(letter for bit, letter in _SUFFIXES.items() if flags & bit)
                    found.add(GpuCode(kind == _PTX, architecture, suffix))
                entry += max(entry_header + payload, _ENTRY.size)
            place += (start - place) % 8
    return sorted(found)
