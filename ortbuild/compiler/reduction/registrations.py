"""What ORT's reduction made of its kernel tables: it comments out the entries that are not needed."""

import re
from dataclasses import dataclass

from ortbuild.compiler.drivers import Workspace
from ortbuild.compiler.tree.facts import read_if_present
from ortbuild.models.left_out import Kernel
from ortbuild.models.operator_set import ONNX, Operator, read_config

_ENTRY = re.compile(
    r"^(?P<comment>//)?[ \t]*BuildKernelCreateInfo<[\s/]*(?P<macro>ONNX_\w+_CLASS_NAME)\((?P<arguments>[^)]*)\)",
    re.MULTILINE,
)
_DOMAIN_CONSTANT = re.compile(r'(k\w+Domain) = "([^"]*)"')


@dataclass(frozen=True)
class Registrations:
    kept: frozenset[Kernel]
    left_out: frozenset[Kernel]


@dataclass(frozen=True)
class Reduction:
    configured: frozenset[Operator]
    kept: set[str]
    """The names in the operator config, and those that ORT's reduction adds."""
    left_out: set[str]
    """The names of the operators of which no kernel stays."""


def read_reduction(workspace: Workspace) -> Reduction | None:
    """Return None if the config keeps every operator."""
    configured = read_config(workspace.operators).operators
    if configured is None:
        return None
    registrations = read_registrations(workspace)
    kept = {operator.name for operator in configured} | {kernel.name for kernel in registrations.kept}
    return Reduction(configured, kept, {kernel.name for kernel in registrations.left_out} - kept)


def read_registrations(workspace: Workspace) -> Registrations:
    """Read the CPU provider's kernels, since it takes every node that another provider leaves."""
    constants = read_if_present(workspace.tree / "include" / "onnxruntime" / "core" / "graph" / "constants.h")
    domains = dict(_DOMAIN_CONSTANT.findall(constants))
    kept: set[Kernel] = set()
    commented_out: set[Kernel] = set()
    for table in (workspace.build / "op_reduction.generated").rglob("*.cc"):
        for entry in _ENTRY.finditer(table.read_text(encoding="utf-8")):
            kernel = _cpu_kernel(entry, domains)
            if kernel and entry["comment"]:
                commented_out.add(kernel)
            elif kernel:
                kept.add(kernel)
    return Registrations(frozenset(kept), frozenset(commented_out - kept))


def _cpu_kernel(entry: re.Match[str], domains: dict[str, str]) -> Kernel | None:
    """An entry's arguments are the provider, the domain, one or two versions, any types, and the operator."""
    match re.findall(r"[\w:]+", entry["arguments"]):
        case ["kCpuExecutionProvider", domain, first, *rest] if first.isdecimal() and rest:
            last_version = int(rest[0]) if "VERSIONED" in entry["macro"] and rest[0].isdecimal() else None
            return Kernel(domains.get(domain) or ONNX, rest[-1], int(first), last_version)
    return None
