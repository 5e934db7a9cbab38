"""Finding the GPUs that a library's CUDA code runs on. Only headers are read, so a large library costs no more.

The fatbin section is a sequence of containers. Each holds entries, and an entry is the code for one architecture.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from ortbuild.binary.facts import Binary
from ortbuild.targets.profile import TEGRA_GPUS, gpu_major

_CONTAINER_MAGIC = 0xBA55ED50
_CONTAINER_ALIGNMENT = 8
_CONTAINER_HEADER = struct.Struct("<I2xHQ")  # magic, header size, content size
_ENTRY_HEADER = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, payload size, architecture, flags

_PTX = 1
_MACHINE_CODE = 2
_SUFFIX_OF_FLAG = {0x100000: "a", 0x200000: "f"}


@dataclass(frozen=True, order=True)
class GpuCode:
    """Machine code or PTX for one compute capability."""

    is_ptx: bool
    architecture: int
    suffix: str = ""
    """`a` limits the code to this very architecture, and `f` to its family."""

    def __str__(self) -> str:
        prefix = "compute" if self.is_ptx else "sm"
        return f"{prefix}_{self.architecture}{self.suffix}"

    def runs_on(self, gpu: int) -> bool:
        if self.architecture == gpu:
            return True
        if self.architecture > gpu or self.suffix == "a":
            return False
        if self.is_ptx and not self.suffix:
            return True
        # A Jetson's GPU shares no machine code with any other.
        if gpu in TEGRA_GPUS or self.architecture in TEGRA_GPUS:
            return False
        return gpu_major(self.architecture) == gpu_major(gpu)


def gpu_code(binary: Binary) -> list[GpuCode]:
    """Return each kind of CUDA code that the binary holds, once and in order."""
    if binary.fatbin is None:
        return []
    section_start, section_size = binary.fatbin
    section_end = min(section_start + section_size, binary.path.stat().st_size)

    codes: set[GpuCode] = set()
    position = section_start
    with binary.path.open("rb", buffering=0) as stream:
        while position + _CONTAINER_HEADER.size <= section_end:
            magic, header_size, content_size = _read_at(stream, position, _CONTAINER_HEADER)
            if magic != _CONTAINER_MAGIC or header_size < _CONTAINER_HEADER.size:
                position += _CONTAINER_ALIGNMENT  # this is padding between two containers
                continue

            content_start = position + header_size
            content_end = content_start + content_size
            codes.update(_read_entries(stream, content_start, min(content_end, section_end)))

            padding = (section_start - content_end) % _CONTAINER_ALIGNMENT
            position = content_end + padding
    return sorted(codes)


def _read_entries(stream: IO[bytes], start: int, end: int) -> Iterator[GpuCode]:
    position = start
    while position + _ENTRY_HEADER.size <= end:
        kind, header_size, payload_size, architecture, flags = _read_at(stream, position, _ENTRY_HEADER)
        if kind in (_PTX, _MACHINE_CODE):
            suffix = "".join(letter for flag, letter in _SUFFIX_OF_FLAG.items() if flags & flag)
            yield GpuCode(is_ptx=kind == _PTX, architecture=architecture, suffix=suffix)
        position += max(header_size + payload_size, _ENTRY_HEADER.size)  # a damaged size must not stall the loop


def _read_at(stream: IO[bytes], position: int, layout: struct.Struct) -> tuple[int, ...]:
    stream.seek(position)
    return layout.unpack(stream.read(layout.size))
