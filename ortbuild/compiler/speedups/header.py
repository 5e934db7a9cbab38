"""Precompiled headers: for ORT's core, binding and CPU kernels, the CUDA provider's host code, ONNX and Abseil.

GCC takes one in the header's stead where the flags agree, and -fpch-deps names the headers within it.
So neither Ninja nor ccache knows of it, and its 300 MB are never hashed or stored.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.compiler.speedups.slots import BINDING, CORE_TARGETS, CUDA_KERNELS, KERNELS, Slot, SlotTable
from ortbuild.compiler.speedups.unity import header_settings
from ortbuild.files import write_if_changed
from ortbuild.recipe import Source

_MATH = "onnxruntime_util"
# One more header can cost more than it saves: a source that its names could mislead must do without them all.
_CORE_TEXT = """#include "core/framework/op_kernel.h"
#include "core/graph/graph_viewer.h"
#include "core/platform/threadpool.h"
"""
_KERNEL_TEXT = f"""{_CORE_TEXT}#if __has_include(<Eigen/Core>)
#include "core/util/math_cpuonly.h"
#endif
"""
_CUDA_TEXT = """#include "core/providers/shared_library/provider_api.h"
#include "core/providers/cuda/cuda_kernel.h"
"""
_ONNX_TEXT = '#include "onnx/defs/schema.h"\n'
_STANDARD_HEADERS = "algorithm array atomic chrono functional memory mutex ostream sstream string unordered_map vector"
_ABSEIL_TEXT = "".join(f"#include <{header}>\n" for header in _STANDARD_HEADERS.split())
# None of these headers includes NumPy's.
_NUMPY_SETTING = re.compile(r"#define (NO_IMPORT_ARRAY|NPY_|PY_ARRAY_)")
_REFUSAL = re.compile(r"\.gch: (?P<reason>.*?) \[-W")


@dataclass(frozen=True)
class PrecompiledHeader:
    name: str
    text: str
    targets: tuple[str, ...]
    """The CMake targets that use it. It is compiled with the flags of the first."""

    @property
    def rules(self) -> Path:
        """Its Ninja file, relative to the build folder."""
        return Path("ortbuild", f"{self.name}.ninja")

    @property
    def names_tree_files(self) -> bool:
        """If so, only compiling it shows that the tree still has them."""
        return '"' in self.text

    def is_meant_for(self, slot: Slot) -> bool:
        is_unconfigured = all(_NUMPY_SETTING.match(setting) for setting in header_settings(slot))
        return slot.target in self.targets and not slot.is_device_code and is_unconfigured

    def write_rules(self, slot_table: SlotTable) -> None:
        """Write a Ninja file that makes the header with a source's own command."""
        command = shlex.join(slot_table.commands[self.targets[0]]).replace("$", "$$")
        (slot_table.folder.parent / self.rules).write_text(
            "builddir = ortbuild\n"
            "rule precompile\n"
            f"  command = {command} -MD -MT $out -MF $out.d -x c++-header $in -o $out\n"
            "  description = Precompiling the common headers\n"
            "  depfile = $out.d\n"
            f"build ortbuild/{self.name}.gch: precompile ortbuild/{self.name}\n",
            encoding="utf-8",
        )

    def refusals(self, slot_table: SlotTable) -> Iterator[tuple[str, str]]:
        """Yield each target for which GCC does not take the header, with its reason. A compile would not tell."""
        probe = slot_table.folder / f"{self.name}.cc"
        write_if_changed(probe, f'#include "{self.name}"\n')
        for flags, target in {tuple(slot_table.commands[target]): target for target in self.targets[1:]}.items():
            # Without -MD, GCC 12 crashes on -fpch-deps.
            command = [flag for flag in flags if flag not in ("-w", "-fpch-deps")]
            result = process.run([*command, "-E", "-fpch-preprocess", "-Winvalid-pch", probe], check=False)
            if "#pragma GCC pch_preprocess" not in result.stdout:
                reason = _REFUSAL.search(result.stderr)
                yield target, reason["reason"] if reason else "its flags differ"


def precompiled_headers(slot_table: SlotTable, source: Source) -> list[PrecompiledHeader]:
    """Return the headers for the targets that the tree has."""
    # What is compiled with other flags than the kernels cannot share their header.
    small = [target for target in (*CORE_TARGETS, BINDING) if source.optimize == "size" and target != KERNELS]
    if source.tune:
        small = ["onnxruntime_optimizer", "onnxruntime_graph", BINDING]
    others = [target for target in (*CORE_TARGETS, _MATH, BINDING) if target not in small]
    abseil = dict.fromkeys(slot.target for slot in slot_table.slots if slot.is_abseil)
    wanted = [
        ("common.h", _KERNEL_TEXT, others),
        ("common-small.h", _CORE_TEXT, small),
        ("common-cuda.h", _CUDA_TEXT, [CUDA_KERNELS]),
        ("common-abseil.h", _ABSEIL_TEXT, list(abseil)),
        ("common-onnx.h", _ONNX_TEXT, ["onnx"]),
    ]
    headers = []
    for name, text, targets in wanted:
        present = tuple(target for target in targets if target in slot_table.commands)
        if present:
            headers.append(PrecompiledHeader(name, text, present))
    return headers
