"""Whether a release of ONNX Runtime can be compiled for the target's GPUs, SDKs and Python."""

from ortbuild.errors import BadInput
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets.fit import gpu_clashes, source_clashes


def check_version_fits(settings: CompileSettings, version: str) -> None:
    parts = [part for provider in settings.providers for part in provider.target_keys]
    clashes: list[tuple[str, str]] = []
    if "cuda" in parts:
        clashes += gpu_clashes(settings.target)
    # A patched tree may have been made to fit, so it is trusted.
    if not settings.source.patches:
        pythons = settings.pythons if settings.makes_wheel else ()
        clashes += source_clashes(version, settings.target, parts, pythons)
    if clashes:
        where = settings.origins.where("runtime.source")
        problems, fixes = zip(*clashes, strict=True)
        raise BadInput("\n".join(f"{where}: {problem}" for problem in problems), fixes[0])
