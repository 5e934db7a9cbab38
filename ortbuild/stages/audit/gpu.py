"""Rules: is there code for the target's GPU?"""

from collections.abc import Iterator

from ortbuild.binary.fatbin import gpu_code
from ortbuild.results import Finding
from ortbuild.stages.audit.context import AuditContext, rule
from ortbuild.targets.libraries import gpu_stack_of


@rule
def gpu_architectures(context: AuditContext) -> Iterator[Finding]:
    for binary in context.binaries:
        # NVIDIA spreads a library's architectures over several files and private formats.
        if not (binary.fatbin and context.target.cuda_architectures) or gpu_stack_of(binary.path.name):
            continue
        code = gpu_code(binary)
        has = ", ".join(map(str, code))
        for gpu in context.target.cuda_architectures if code else ():
            usable = [entry for entry in code if entry.runs_on(gpu)]
            fix = f"Build it with CMAKE_CUDA_ARCHITECTURES={gpu}."
            if not usable:
                message = f"It has no code for the sm_{gpu} of {context.target.name}, only {has}."
                yield context.finding("gpu-architecture", binary, message, fix)
            elif all(entry.is_ptx for entry in usable):
                message = f"For sm_{gpu} it has only PTX ({has}), which the driver must compile at first use."
                yield context.finding("gpu-ptx-only", binary, message, fix, "warning")
