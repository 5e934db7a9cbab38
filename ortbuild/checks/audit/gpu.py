"""Rules: is there code for the target's GPU?"""

from collections.abc import Iterator

from ortbuild.binary.facts import Binary
from ortbuild.binary.fatbin import gpu_code
from ortbuild.checks.audit.context import AuditContext, rule
from ortbuild.results import Finding
from ortbuild.targets.libraries import gpu_stack_of


@rule
def gpu_architectures(context: AuditContext) -> Iterator[Finding]:
    if not context.target.cuda_architectures:
        return
    for binary in context.binaries:
        # NVIDIA's own libraries cannot be checked: they spread their code over several files and private formats.
        if binary.fatbin and not gpu_stack_of(binary.path.name):
            yield from _check_gpu_code(context, binary)


def _check_gpu_code(context: AuditContext, binary: Binary) -> Iterator[Finding]:
    entries = gpu_code(binary)
    if not entries:
        return
    available = ", ".join(str(entry) for entry in entries)

    for architecture in context.target.cuda_architectures:
        usable = [entry for entry in entries if entry.runs_on(architecture)]
        fix = f"Build it with CMAKE_CUDA_ARCHITECTURES={architecture}."
        if not usable:
            message = f"It has no code for the sm_{architecture} of {context.target.name}, only {available}."
            yield context.finding("gpu-architecture", binary, message, fix)
        elif all(entry.is_ptx for entry in usable):
            message = (
                f"For sm_{architecture} it has only PTX ({available}), which the driver must compile at first use."
            )
            yield context.finding("gpu-ptx-only", binary, message, fix, severity="warning")
