"""The kernel tables that ORT's own reduction leaves whole.

Its script knows only the macros that start with ONNX_. The CUDA provider's tables of contrib and NHWC kernels use
shorthands of their own, so without this a reduced build would compile every attention kernel.
"""

import re
from collections.abc import Collection

from ortbuild.compiler.speedups.outline import without_comments_and_literals
from ortbuild.compiler.speedups.slots import CUDA_KERNELS, Slot

_SHORTHAND_ENTRY = re.compile(
    r"^[ \t]*BuildKernelCreateInfo<\s*(?!ONNX_)\w+_CLASS_NAME\([^()]*?(?P<operator>\w+)\s*\)\s*>,", re.MULTILINE
)
_ANY_ENTRY = re.compile(r"BuildKernelCreateInfo<\s*\w+\([^()]*?(?P<operator>\w+)\s*\)")


def is_kernel_table(slot: Slot) -> bool:
    return "function_table[]" in slot.code


def reduced_table(slot: Slot, operators: Collection[str]) -> str | None:
    """Return the table's text with only these operators' kernels, or None if the slot is no such table."""
    if slot.target != CUDA_KERNELS or not is_kernel_table(slot) or not _SHORTHAND_ENTRY.search(slot.text):
        return None

    def keep_if_needed(entry: re.Match[str]) -> str:
        return entry[0] if entry["operator"] in operators else ""

    return _SHORTHAND_ENTRY.sub(keep_if_needed, slot.text)


def unwanted_entries(slot: Slot, operators: Collection[str]) -> list[str]:
    """Return the operator of each entry that no reduction has taken out of the table."""
    code = without_comments_and_literals(reduced_table(slot, operators) or slot.text)
    return [name for name in _ANY_ENTRY.findall(code) if name not in operators]
