"""Leaving out the unused kernels of a source that a reduced build needs.

One source may register dozens of operators, each for many types. A kernel is a template that only its registration
instantiates, so an operator whose registrations expand to nothing costs no compile time.
"""

import re
from collections.abc import Collection
from pathlib import Path

from ortbuild.compiler.lapses import note_lapse
from ortbuild.compiler.speedups.kernel_tables import is_kernel_table
from ortbuild.compiler.speedups.slots import KERNELS, Slot
from ortbuild.compiler.speedups.unity import header_settings
from ortbuild.compiler.tree.facts import read_if_present
from ortbuild.files import write_if_changed

_MACROS_HEADER = "registrations.h"
_KERNEL_HEADER = "core/framework/op_kernel.h"
# Every registration ends in one of these macros.
_REGISTRATION_MACRO = re.compile(
    r"""
    ^\#define [ ] (?P<macro> ONNX_OPERATOR_\w*KERNEL_EX ) (?P<parameters> \( name, [^)]* \) )
    (?P<body> (?: .* \\ \n )* .* )
    """,
    re.MULTILINE | re.VERBOSE,
)
_FIRST_MACRO_ARGUMENT = re.compile(r"\b[A-Z][A-Z_\d]{5,}\([\s\\]*(\w+)[\s\\]*[,)]")
# A defined ORTBUILD_UNUSED_x adds an argument, which moves ORTBUILD_DROP into the second place.
_PROLOGUE = f"""#include "{_KERNEL_HEADER}"
#define ORTBUILD_KEEP(...) __VA_ARGS__
#define ORTBUILD_DROP(...)
#define ORTBUILD_SECOND(first, second, ...) second
#define ORTBUILD_CHOOSE(...) ORTBUILD_SECOND(__VA_ARGS__, ORTBUILD_KEEP, ~)
"""


class UnusedKernels:
    def __init__(self, tree: Path, operators: Collection[str]) -> None:
        """`operators` are the names of those that the build leaves out."""
        self._operators = frozenset(operators)
        self._header_text = _conditional_macros(tree)

    def write_header(self, slot_folder: Path) -> None:
        if self._header_text:
            write_if_changed(slot_folder / _MACROS_HEADER, self._header_text)
        elif self._operators:
            note_lapse("skipping unused kernels", f"the macros that register one are not in {_KERNEL_HEADER}")

    def switches(self, slot: Slot) -> str:
        """Return the lines that switch off the source's unused operators. A source that has none needs none."""
        if not self._header_text or slot.target != KERNELS or is_kernel_table(slot) or header_settings(slot):
            return ""
        names = sorted(self._operators.intersection(_FIRST_MACRO_ARGUMENT.findall(slot.code)))
        if not names:
            return ""
        definitions = [f"#define ORTBUILD_UNUSED_{name} ~, ORTBUILD_DROP\n" for name in names]
        return "".join([f'#include "{_MACROS_HEADER}"\n', *definitions])


def _conditional_macros(tree: Path) -> str | None:
    """Return a header that makes the tree's own registration macros conditional, or None if it has none."""
    text = read_if_present(tree / "include" / "onnxruntime" / _KERNEL_HEADER)
    definitions = []
    for found in _REGISTRATION_MACRO.finditer(text):
        conditional_body = f"ORTBUILD_CHOOSE(ORTBUILD_UNUSED_##name)({found['body']})"
        definitions.append(f"#undef {found['macro']}\n")
        definitions.append(f"#define {found['macro']}{found['parameters']} {conditional_body}\n")
    return _PROLOGUE + "".join(definitions) if definitions else None
