"""The CMake definitions that ORT's build.py derives from its flags, for the driver that does not run it.

Only those are here that differ from CMake's own defaults in some configuration.
"""

from ortbuild.compiler.settings import CompileSettings

# build.py switches these on unless it is told not to. MLAS asks the CPU before it runs their kernels.
_ARM_KERNELS = {"onnxruntime_USE_KLEIDIAI": "ON", "onnxruntime_USE_SVE": "ON"}


def script_defaults(settings: CompileSettings) -> dict[str, str]:
    definitions = {
        "onnxruntime_BUILD_SHARED_LIB": "ON",
        "onnxruntime_ENABLE_PYTHON": _on_or_off(settings.makes_wheel),
        "onnxruntime_REDUCED_OPS_BUILD": _on_or_off(settings.source.is_reduced),
        # CMake's default is to leave RTTI out of every build without Python or CUDA.
        "onnxruntime_DISABLE_RTTI": _on_or_off(settings.source.minimal),
        "onnxruntime_ENABLE_CPU_FP16_OPS": "OFF",
    }
    if settings.source.minimal:
        definitions["onnxruntime_MINIMAL_BUILD"] = "ON"
        definitions["onnxruntime_MINIMAL_BUILD_CUSTOM_OPS"] = _on_or_off(settings.has_custom_ops)
        # CMake's default is a library that aborts the program where it would return an error.
        definitions["onnxruntime_DISABLE_EXCEPTIONS"] = "OFF"
        definitions.update(settings.tree.known({"ONNX_MINIMAL_BUILD": "ON"}))
    if settings.target.arch == "aarch64":
        definitions.update(settings.tree.known(_ARM_KERNELS))
    definitions.update(settings.target.platform.cmake_defaults())
    for provider in settings.providers:
        definitions.update(provider.cmake_definitions)
    return definitions


def _on_or_off(is_on: bool) -> str:
    return "ON" if is_on else "OFF"
