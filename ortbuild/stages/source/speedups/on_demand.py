"""Which of the sources that are compiled on demand a build needs.

Guesses come from the text, and the linker has the last word: a wrong guess costs time, never a kernel.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ortbuild.stages.source.speedups.slots import CUDA_KERNELS, KERNELS, Slot, SlotTable

_RARELY_LINKED = re.compile(r"flatbuffers-src/|/onnx/(version_converter|inliner)/")
# Nothing in the CUDA provider refers to its entry point, so the linker would never ask for these.
_CUDA_PROVIDER_ITSELF = re.compile(r"/core/providers/(cuda|shared_library)/\w+\.cc$")
_UNDEFINED = re.compile(r"undefined (?:reference to [`'](.+)'|(?:hidden )?symbol: (.+))")
_KERNEL_SYMBOL = re.compile(r"BuildKernelCreateInfo<[\w:]*ExecutionProvider_(\w+?)_k\w+Domain")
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


def is_on_demand(slot: Slot, reduced: bool) -> bool:
    if slot.target == CUDA_KERNELS:
        return reduced and not _CUDA_PROVIDER_ITSELF.search(slot.source)
    return (reduced and slot.target == KERNELS) or bool(_RARELY_LINKED.search(slot.source))


def unneeded_text(slot: Slot, slot_table: SlotTable) -> str:
    others = {name for name in slot_table.targets if name.startswith(f"{KERNELS}_")} - {f"{KERNELS}_shared"}
    return _NO_BRIDGE if not others and "provider_shared" in slot.name and _BRIDGE in slot.code else ""


def undefined_in(lines: Iterable[str]) -> set[str]:
    return {(found[1] or found[2]).strip() for line in lines if (found := _UNDEFINED.search(line))}


def sources_of_operators(operators: Collection[str], slots: Collection[Slot]) -> set[Slot]:
    """The tables of kernels, and the files that register these operators."""
    registers = re.compile(_registration("|".join(sorted(operators)) or "(?!)"))
    return {slot for slot in slots if "function_table[]" in slot.code or registers.search(slot.code)}


def sources_of_symbols(symbols: Iterable[str], waiting: Collection[Slot]) -> set[Slot]:
    """For each symbol, the likeliest of the sources that have not been compiled yet."""
    found: set[Slot] = set()
    for word, patterns in {_clues(symbol) for symbol in symbols}:
        found.update(_first_matches(word, patterns, waiting))
    if not found and any("onnxruntime::" in symbol for symbol in symbols):
        return set(waiting)
    return found


def cuda_sources_of_symbols(symbols: Collection[str], waiting: Collection[Slot], compiled: Iterable[Slot]) -> set[Slot]:
    """The same with more care, since one wrong guess can cost nvcc many minutes.

    Macros paste many of the names together, so no text holds them. But x.cc calls what x_impl.h declares
    and x_impl.cu defines.
    """
    included = {stem for slot in compiled for stem in slot.included_stems}
    companions = {slot for slot in waiting if Path(slot.source).stem in included}
    found: set[Slot] = set()
    for word, patterns in {_clues(symbol) for symbol in symbols}:
        definitions = _first_matches(word, patterns[:1], waiting)
        found.update(companions.intersection(definitions) or definitions)
    if found or not symbols:
        return found
    return {slot for slot in companions if slot.is_device_code} or sources_of_symbols(symbols, waiting)


def _first_matches(word: str, patterns: Iterable[str], slots: Iterable[Slot]) -> list[Slot]:
    """The sources that hold `word` and match the first pattern that any of them matches."""
    mentioning = [slot for slot in slots if word in slot.code]
    for pattern in patterns:
        matches = [slot for slot in mentioning if re.search(pattern, slot.code, re.MULTILINE)]
        if matches:
            return matches
    return []


def _registration(operators: str) -> str:
    return rf"\b[A-Z][A-Z_\d]{{5,}}\([\s\\]*(?:{operators})[\s\\]*[,)]"


def _clues(symbol: str) -> tuple[str, tuple[str, ...]]:
    """A word that the defining file must hold, and patterns for it from the surest to the vaguest."""
    if kernel := _KERNEL_SYMBOL.search(symbol):
        return kernel[1], (_registration(kernel[1]), rf"\b{kernel[1]}\b")
    *scopes, name = map(re.escape, _qualified_name(symbol))
    owner = name if symbol.startswith(("vtable", "typeinfo", "VTT")) else "".join(scopes[-1:])
    if owner == name or owner[:1].isupper():
        member = r"\s*~?\w" if owner == name else rf"\s*{name}(?!\w)"
        return owner, (rf"^(?=\S).*\b{owner}(<.*>)?::{member}", rf"\b{owner}(<.*>)?::", rf"\b{owner}\b")
    return name, (rf"^(?=\S).*(?<![\w:]){name}\s*[(<]", rf"\b{name}\b")


def _qualified_name(symbol: str) -> list[str]:
    """`int a::B<float>::c<int>(long) const` gives a, B and c."""
    plain = "".join(_outside_brackets(re.sub(r"\[abi:\w+\]|(?<=operator)[^(]*", "", symbol)))
    return plain.partition("(")[0].split()[-1].split("::")


def _outside_brackets(text: str) -> Iterator[str]:
    depth = 0
    for character in text:
        depth += character == "<"
        if not depth:
            yield character
        depth -= character == ">"
