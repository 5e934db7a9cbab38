"""What ORT's reduction made of its kernel tables: it comments out the entries that are not needed."""

import re
from dataclasses import dataclass

from ortbuild.models.left_out import Kernel
from ortbuild.models.operator_set import ONNX
from ortbuild.stages.source.drivers import Workspace

_ENTRY = re.compile(r"^(//)?[ \t]*BuildKernelCreateInfo<[\s/]*(ONNX_\w+_CLASS_NAME)\(([^)]*)\)", re.MULTILINE)


@dataclass(frozen=True)
class Registrations:
    kept: frozenset[Kernel]
    left_out: frozenset[Kernel]


def read_registrations(space: Workspace) -> Registrations:
    """The CPU provider's, since it takes every node that another provider leaves."""
    constants = space.tree / "include" / "onnxruntime" / "core" / "graph" / "constants.h"
    text = constants.read_text(encoding="utf-8") if constants.exists() else ""
    domains = dict(re.findall(r'(k\w+Domain) = "([^"]*)"', text))
    kept, dropped = set[Kernel](), set[Kernel]()
    for table in (space.build / "op_reduction.generated").rglob("*.cc"):
        for commented, macro, arguments in _ENTRY.findall(table.read_text(encoding="utf-8")):
            provider, domain, first, *rest = re.findall(r"[\w:]+", arguments)
            if provider == "kCpuExecutionProvider":
                last = int(rest[0]) if "VERSIONED" in macro else None
                (dropped if commented else kept).add(Kernel(domains.get(domain) or ONNX, rest[-1], int(first), last))
    return Registrations(frozenset(kept), frozenset(dropped - kept))
