"""What the built libraries lack. A module links with symbols undefined, and would only fail when it is loaded."""

import re
from pathlib import Path

from ortbuild import process
from ortbuild.stages.source.speedups.slots import CUDA_KERNELS, SlotTable

_UNDEFINED = re.compile(r"^\s+U (?P<symbol>.+)", re.MULTILINE)
_OF_THE_CORE = re.compile(r"\b(onnxruntime|onnx|flatbuffers)::")


def missing_symbols(slot_table: SlotTable, target: str) -> set[str]:
    """Return the symbols that a shared library still needs from sources of the tree."""
    symbols = _undefined_in(slot_table.libraries[target], slot_table.nm)
    if target == CUDA_KERNELS:
        return {symbol for symbol in symbols if _is_unversioned_cpp(symbol)}
    return {symbol for symbol in symbols if _OF_THE_CORE.search(symbol)}


def _undefined_in(library: Path, nm: str) -> list[str]:
    if not library.exists():  # not every target is part of the default build
        return []
    listing = process.run([nm, "--dynamic", "--undefined-only", "--demangle", library]).stdout
    return _UNDEFINED.findall(listing)


def _is_unversioned_cpp(symbol: str) -> bool:
    """The symbols of libstdc++ and of NVIDIA's libraries all have a version."""
    return "@" not in symbol and ("(" in symbol or "::" in symbol)
