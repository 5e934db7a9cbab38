"""What slots.cmake found in the configured tree.

It replaces each source of ORT's large targets with a slot: a file that we write. A slot may include its own source,
a batch of sources, or nothing, so what is compiled can change without running CMake again.
"""

import json
import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from ortbuild import process
from ortbuild.compiler.speedups.outline import without_comments_and_literals

# The names of ORT's CMake targets.
KERNELS = "onnxruntime_providers"
CUDA_KERNELS = "onnxruntime_providers_cuda"
SHARED_LIBRARY = "onnxruntime"
BINDING = "onnxruntime_pybind11_state"
CORE_TARGETS = (KERNELS, "onnxruntime_optimizer", "onnxruntime_framework", "onnxruntime_graph", "onnxruntime_session")

_QUOTED_INCLUDE = re.compile(r'^\s*#\s*include\s*"(?P<header>[^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Slot:
    """A file that is compiled in place of one source."""

    target: str
    """The CMake target that it belongs to. An object library of the CUDA provider counts as the provider."""
    file: Path
    source: str
    """The source's path. It is relative to the slot, and so the same in every workspace."""

    @cached_property
    def text(self) -> str:
        """The text of the source."""
        return (self.file.parent / self.source).read_text(encoding="utf-8-sig", errors="replace")

    @cached_property
    def code(self) -> str:
        """The text of the source, without comments and literals."""
        return without_comments_and_literals(self.text)

    @property
    def name(self) -> str:
        """The file name of the source."""
        return Path(self.source).name

    @property
    def is_abseil(self) -> bool:
        return "/absl/" in self.source

    @property
    def is_device_code(self) -> bool:
        """Whether nvcc compiles it."""
        return self.file.suffix == ".cu"

    @cached_property
    def included_stems(self) -> frozenset[str]:
        """The names, without folder and suffix, of the headers that the source includes directly."""
        return frozenset(Path(header).stem for header in _QUOTED_INCLUDE.findall(self.text))


@dataclass(frozen=True)
class SlotTable:
    """The slots of a build folder, and the tools that CMake chose for it."""

    folder: Path
    """The folder that holds the slots."""
    compiler_id: str
    """CMake's name for the kind of compiler, such as GNU."""
    nm: str
    targets: tuple[str, ...]
    """All of ORT's CMake targets, with or without slots."""
    archives: frozenset[str]
    """The targets with slots that are static libraries."""
    libraries: dict[str, Path]
    """The file of each shared library and module, by its target."""
    slots: tuple[Slot, ...]
    commands: dict[str, list[str]]
    """For each target, the compiler and the flags of its C++ sources."""

    @property
    def is_cpu_only(self) -> bool:
        provider_targets = {name for name in self.targets if name.startswith(f"{KERNELS}_")}
        return provider_targets <= {f"{KERNELS}_shared"}

    def include_folders(self, target: str) -> tuple[str, ...]:
        words = self.commands[target]
        own = [word.removeprefix("-I") for word in words if word.startswith("-I")]
        system = [folder for option, folder in pairwise(words) if option == "-isystem"]
        return tuple(os.path.normpath(folder) for folder in own + system)


def read_slot_table(build: Path, ninja: Path) -> SlotTable | None:
    """Read what slots.cmake wrote into the build folder. Return None if it made no slots."""
    folder = build / "ortbuild"
    inventory = folder / "inventory.txt"
    if not inventory.exists():
        return None

    # Each line is a keyword and its values, separated by tabs.
    slots = []
    archives = set()
    facts = {}
    for line in inventory.read_text(encoding="utf-8").splitlines():
        keyword, *values = line.split("\t")
        if keyword == "slot":
            target, file_name, source = values
            slots.append(Slot(target, folder / file_name, source))
        elif keyword == "archive":
            archives.update(values)
        else:
            facts[keyword] = values
    if not slots:
        return None

    compiler_id, compiler = facts["compiler"]
    (nm,) = facts["nm"]
    libraries = [line.split("\t") for line in (folder / "libraries.txt").read_text(encoding="utf-8").splitlines()]
    return SlotTable(
        folder=folder,
        compiler_id=compiler_id,
        nm=nm,
        targets=tuple(facts["targets"]),
        archives=frozenset(archives),
        libraries={target: Path(path) for target, path in libraries},
        slots=tuple(dict.fromkeys(slots)),  # a target may list a source twice
        commands=_read_commands(build, ninja, compiler, slots),
    )


def _read_commands(build: Path, ninja: Path, compiler: str, slots: list[Slot]) -> dict[str, list[str]]:
    database = json.loads(process.run([ninja, "-t", "compdb"], cwd=build).stdout)
    lines = {Path(entry["file"]).name: entry["command"] for entry in database}
    commands = {}
    # A target's own slots come before those of its object libraries, whose flags differ.
    for slot in slots:
        if slot.target not in commands and not slot.is_device_code:
            words = shlex.split(lines[slot.file.name])
            commands[slot.target] = words[words.index(compiler) : words.index("-MD")]
    return commands
