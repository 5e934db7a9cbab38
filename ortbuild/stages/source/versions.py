"""Whether a release of ONNX Runtime can be compiled for the target's GPUs, SDKs and Python."""

from ortbuild.errors import BadInput
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets.fit import gpu_clashes, source_clashes


def check_version_fits(settings: CompileSettings, version: str) -> None:
    """Raise an error that lists every conflict between this release and the target, if there is any."""
    # These are the target's keys that hold an SDK's version, such as `cuda` and `tensorrt`.
    sdk_keys: list[str] = []
    for provider in settings.providers:
        sdk_keys += provider.target_keys

    conflicts: list[tuple[str, str]] = []
    if "cuda" in sdk_keys:
        conflicts += gpu_clashes(settings.target)
    # A patched tree may have been made to fit, so it is trusted.
    if not settings.source.patches:
        conflicts += source_clashes(version, settings.target, sdk_keys, settings.wheel_pythons)
    if not conflicts:
        return

    origin = settings.origins.where("runtime.source")
    message = "\n".join(f"{origin}: {problem}" for problem, _fix in conflicts)
    _problem, first_fix = conflicts[0]
    raise BadInput(message, first_fix)
