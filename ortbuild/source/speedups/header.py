"""One precompiled header for ORT's core and kernels.

GCC takes it in the header's stead where the flags agree, and -fpch-deps names the headers within it.
So neither Ninja nor ccache knows of it, and its 300 MB are never hashed or stored.
"""

import re
from pathlib import Path

from ortbuild import process
from ortbuild.files import write_if_changed
from ortbuild.source.speedups.batches import header_settings
from ortbuild.source.speedups.inventory import KERNELS, Inventory, Slot

NAME = "common.h"
RULES = Path("ortbuild", "header.ninja")
_USERS = (KERNELS, "onnxruntime_optimizer", "onnxruntime_framework", "onnxruntime_graph", "onnxruntime_session")
_TEXT = """#include "core/framework/op_kernel.h"
#include "core/framework/tensorprotoutils.h"
#include "core/graph/graph_viewer.h"
#include "core/platform/threadpool.h"
#include "core/providers/common.h"
#if __has_include(<Eigen/Core>)
#include "core/util/math_cpuonly.h"
#endif
"""


def suits(slot: Slot) -> bool:
    return slot.target in _USERS and not header_settings(slot)


def write_rules(inventory: Inventory, ninja: Path, env: process.Environment) -> bool:
    """Write a Ninja file that makes the header with a kernel's own command. False if that cannot be done."""
    build, kernel = inventory.folder.parent, next((slot for slot in inventory.slots if slot.target == KERNELS), None)
    if inventory.compiler_id != "GNU" or not kernel:
        return False
    command = process.run([ninja, "-t", "commands", "-s", f"{kernel.file}^"], cwd=build, env=env).stdout
    if not (found := re.search(rf'"?{re.escape(inventory.compiler)}.*?(?= -MD )', command)):
        return False
    write_if_changed(inventory.folder / NAME, _TEXT)
    (build / RULES).write_text(
        "builddir = ortbuild\n"
        "rule precompile\n"
        f"  command = {found[0].replace('$', '$$')} -MD -MT $out -MF $out.d -x c++-header $in -o $out\n"
        "  description = Precompiling the common headers\n"
        "  depfile = $out.d\n"
        f"build ortbuild/{NAME}.gch: precompile ortbuild/{NAME}\n",
        encoding="utf-8",
    )
    return True
