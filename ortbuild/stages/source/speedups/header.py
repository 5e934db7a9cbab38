"""Precompiled headers: for ORT's core and CPU kernels, for the CUDA provider's host code, for ONNX and for Abseil.

GCC takes one in the header's stead where the flags agree, and -fpch-deps names the headers within it.
So neither Ninja nor ccache knows of it, and its 300 MB are never hashed or stored.
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ortbuild import process
from ortbuild.files import write_if_changed
from ortbuild.stages.source.speedups.slots import CORE_TARGETS, CUDA_KERNELS, KERNELS, Slot, SlotTable
from ortbuild.stages.source.speedups.unity import header_settings

_MATH = "onnxruntime_util"
_CORE_TEXT = """#include "core/framework/op_kernel.h"
#include "core/framework/tensorprotoutils.h"
#include "core/graph/graph_viewer.h"
#include "core/platform/threadpool.h"
#include "core/providers/common.h"
"""
_KERNEL_TEXT = f"""{_CORE_TEXT}#if __has_include(<Eigen/Core>)
#include "core/util/math_cpuonly.h"
#endif
"""
_CUDA_TEXT = """#include "core/providers/shared_library/provider_api.h"
#include "core/providers/cuda/cuda_kernel.h"
"""
_ONNX_TEXT = """#include "onnx/defs/function.h"
#include "onnx/defs/schema.h"
"""
_STANDARD_HEADERS = "algorithm array atomic chrono functional memory mutex ostream sstream string unordered_map vector"
_ABSEIL_TEXT = "".join(f"#include <{header}>\n" for header in _STANDARD_HEADERS.split())


@dataclass(frozen=True)
class PrecompiledHeader:
    name: str
    text: str
    targets: tuple[str, ...]
    """Patterns for the CMake targets that use it. It is compiled with the flags of the first."""

    @property
    def rules(self) -> Path:
        """Its Ninja file, relative to the build folder."""
        return Path("ortbuild", f"{self.name}.ninja")

    def has_users_in(self, slot_table: SlotTable) -> bool:
        return any(slot.target == self.targets[0] for slot in slot_table.slots)

    def suits(self, slot: Slot) -> bool:
        is_for_target = any(fnmatchcase(slot.target, pattern) for pattern in self.targets)
        return is_for_target and not slot.is_device_code and not header_settings(slot)

    def write_rules(self, slot_table: SlotTable, ninja: Path, env: process.Environment) -> bool:
        """Write a Ninja file that makes the header with a source's own command. False if that cannot be done."""
        build = slot_table.folder.parent
        sources = [slot for slot in slot_table.slots if slot.target == self.targets[0] and not slot.is_device_code]
        if slot_table.compiler_id != "GNU" or not sources:
            return False
        command = process.run([ninja, "-t", "commands", "-s", f"{sources[0].file}^"], cwd=build, env=env).stdout
        compiler_and_flags = re.search(rf'"?{re.escape(slot_table.compiler)}.*?(?= -MD )', command)
        if not compiler_and_flags:
            return False

        escaped = compiler_and_flags[0].replace("$", "$$")
        write_if_changed(slot_table.folder / self.name, self.text)
        (build / self.rules).write_text(
            "builddir = ortbuild\n"
            "rule precompile\n"
            f"  command = {escaped} -MD -MT $out -MF $out.d -x c++-header $in -o $out\n"
            "  description = Precompiling the common headers\n"
            "  depfile = $out.d\n"
            f"build ortbuild/{self.name}.gch: precompile ortbuild/{self.name}\n",
            encoding="utf-8",
        )
        return True


def precompiled_headers(*, core_is_small: bool) -> list[PrecompiledHeader]:
    """`core_is_small` says that the core is compiled with -Os. It then cannot share the kernels' header."""
    headers = [
        PrecompiledHeader("common-cuda.h", _CUDA_TEXT, (CUDA_KERNELS,)),
        PrecompiledHeader("common-abseil.h", _ABSEIL_TEXT, ("absl_strings", "absl_*")),
        PrecompiledHeader("common-onnx.h", _ONNX_TEXT, ("onnx",)),
    ]
    if not core_is_small:
        return [PrecompiledHeader("common.h", _KERNEL_TEXT, (*CORE_TARGETS, _MATH)), *headers]

    small_targets = tuple(target for target in CORE_TARGETS if target != KERNELS)
    return [
        PrecompiledHeader("common.h", _KERNEL_TEXT, (KERNELS, _MATH)),
        PrecompiledHeader("common-small.h", _CORE_TEXT, small_targets),
        *headers,
    ]
