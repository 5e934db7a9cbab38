"""Which of the sources that are compiled on demand a build needs.

Guesses come from the text, and the linker has the last word: a wrong guess costs time, never a kernel.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ortbuild.compiler.speedups.kernel_tables import is_kernel_table
from ortbuild.compiler.speedups.slots import CUDA_KERNELS, KERNELS, Slot, SlotTable
from ortbuild.compiler.speedups.symbols import clues_for, registration_pattern

_RARELY_LINKED = re.compile(r"flatbuffers-src/|/onnx/(version_converter|inliner)/")
_CUDA_TOP_FOLDER = re.compile(r"/core/providers/(cuda|shared_library)/\w+\.cc$")
_ENTRY_POINT = re.compile(r'^extern "C" \{', re.MULTILINE)
_UNDEFINED = re.compile(r"undefined (?:reference to [`'](?P<gnu>.+)'|(?:hidden )?symbol: (?P<lld>.+))")
_BRIDGE = "ProviderHostCPU& GetProviderHostCPU() {"
# The real table points at a third of all kernels, and only a provider's shared library ever asks for it.
_NO_BRIDGE = """#include <cstdio>
#include <cstdlib>
namespace onnxruntime {
struct ProviderHostCPU;
ProviderHostCPU& GetProviderHostCPU() {
  std::fputs("This ONNX Runtime was built for the CPU alone, and cannot load another provider.\\n", stderr);
  std::abort();
}
}
"""


def on_demand_slots(slot_table: SlotTable, is_reduced: bool) -> set[Slot]:
    """Return the slots that stay empty until something asks for their source."""
    # From an archive, a linker takes only what is referred to. So leaving out the rest changes nothing.
    targets = {*slot_table.archives, CUDA_KERNELS}
    return {slot for slot in slot_table.slots if slot.target in targets and is_on_demand(slot, is_reduced)}


def is_on_demand(slot: Slot, is_reduced: bool) -> bool:
    if slot.target == CUDA_KERNELS:
        return is_reduced and not _is_cuda_provider_itself(slot)
    if slot.target == KERNELS and is_reduced:
        return True
    return bool(_RARELY_LINKED.search(slot.source))


def _is_cuda_provider_itself(slot: Slot) -> bool:
    """Nothing in the provider refers to its entry points, so the linker would never ask for them."""
    return bool(_CUDA_TOP_FOLDER.search(slot.source) or _ENTRY_POINT.search(slot.text))


def unneeded_text(slot: Slot, slot_table: SlotTable) -> str:
    """Return what the slot of a source holds while nothing has asked for it."""
    return _NO_BRIDGE if slot_table.is_cpu_only and is_bridge(slot) else ""


def is_bridge(slot: Slot) -> bool:
    """Whether it holds the table through which other providers call the CPU's kernels."""
    return slot.target == KERNELS and _BRIDGE in slot.text


def undefined_in(linker_output: Iterable[str]) -> set[str]:
    matches = filter(None, map(_UNDEFINED.search, linker_output))
    return {(match["gnu"] or match["lld"]).strip() for match in matches}


def sources_of_operators(operators: Collection[str], slots: Collection[Slot]) -> set[Slot]:
    """Return the tables of kernels, and the files that register these operators."""
    registration = re.compile(registration_pattern(operators))
    return {slot for slot in slots if is_kernel_table(slot) or registration.search(slot.code)}


def sources_of_symbols(symbols: Collection[str], waiting: Collection[Slot]) -> set[Slot]:
    """Return, for each symbol, the likeliest of the sources that have not been compiled yet."""
    sources: set[Slot] = set()
    for clues in {clues_for(symbol) for symbol in symbols}:
        sources.update(_first_matches(clues.word, clues.patterns, waiting))
    if not sources and any("::" in symbol for symbol in symbols):
        return set(waiting)
    return sources


def cuda_sources_of_symbols(
    symbols: Collection[str], waiting: Collection[Slot], compiled: Collection[Slot]
) -> set[Slot]:
    """Do the same with more care, since one wrong guess can cost nvcc many minutes.

    Macros paste many of the names together, so no text holds them. But x.cc calls what x_impl.h declares
    and x_impl.cu defines.
    """
    companions = _companions(compiled, waiting)
    sources: set[Slot] = set()
    for clues in {clues_for(symbol) for symbol in symbols}:
        definitions = _first_matches(clues.word, clues.patterns[:1], waiting)
        sources.update(companions.intersection(definitions) or definitions)
    if sources or not symbols:
        return sources

    device_code = {slot for slot in waiting if slot.is_device_code}
    if companions & device_code:
        return companions & device_code

    folders = {Path(slot.source).parent for slot in compiled}
    neighbours = {slot for slot in device_code if Path(slot.source).parent in folders}
    guesses = [guess for guess in (neighbours, sources_of_symbols(symbols, waiting)) if guess]
    return min(guesses, key=len, default=set())


def _companions(compiled: Iterable[Slot], waiting: Iterable[Slot]) -> set[Slot]:
    """Return the sources that lie beside a compiled one, and are named after it or after a header that it includes."""
    expected: set[Path] = set()
    for slot in compiled:
        source = Path(slot.source)
        stems = [f"{source.stem}_impl", *slot.included_stems]
        expected.update(source.with_name(stem) for stem in stems)
    return {slot for slot in waiting if Path(slot.source).with_suffix("") in expected}


def _first_matches(word: str, patterns: Iterable[str], slots: Iterable[Slot]) -> list[Slot]:
    """Return the sources that hold `word` and match the first pattern that any of them matches."""
    mentioning = [slot for slot in slots if word in slot.code]
    for pattern in patterns:
        matches = [slot for slot in mentioning if re.search(pattern, slot.code, re.MULTILINE)]
        if matches:
            return matches
    return []
