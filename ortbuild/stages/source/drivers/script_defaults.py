"""The CMake definitions that ORT's build.py derives from its flags, for the driver that does not run it.

Only those are here that differ from CMake's own defaults in some configuration.
"""

from ortbuild.stages.source.settings import CompileSettings

# build.py switches these on unless it is told not to. MLAS asks the CPU before it runs their kernels.
_ARM_KERNELS = {"onnxruntime_USE_KLEIDIAI": "ON", "onnxruntime_USE_SVE": "ON"}
# Left alone, protobuf takes the static C runtime and the rest takes the DLL, and the last link fails.
_MSVC_DEFAULTS = {
    "ABSL_MSVC_STATIC_RUNTIME": "OFF",
    "ONNX_USE_MSVC_STATIC_RUNTIME": "OFF",
    "protobuf_MSVC_STATIC_RUNTIME": "OFF",
    "CMAKE_MSVC_DEBUG_INFORMATION_FORMAT": "ProgramDatabase",
}


def script_defaults(settings: CompileSettings) -> dict[str, str]:
    definitions = _product_definitions(settings)
    if settings.source.minimal:
        definitions.update(_minimal_definitions(settings))
    definitions.update(_system_definitions(settings))
    for provider in settings.providers:
        definitions.update(provider.cmake_definitions)
    return definitions


def _product_definitions(settings: CompileSettings) -> dict[str, str]:
    return {
        "onnxruntime_BUILD_SHARED_LIB": "ON",
        "onnxruntime_ENABLE_PYTHON": _on_or_off(settings.makes_wheel),
        "onnxruntime_REDUCED_OPS_BUILD": _on_or_off(settings.source.is_reduced),
        # CMake's default is to leave RTTI out of every build without Python or CUDA.
        "onnxruntime_DISABLE_RTTI": _on_or_off(settings.source.minimal),
        "onnxruntime_ENABLE_CPU_FP16_OPS": "OFF",
    }


def _minimal_definitions(settings: CompileSettings) -> dict[str, str]:
    return {
        "onnxruntime_MINIMAL_BUILD": "ON",
        "onnxruntime_MINIMAL_BUILD_CUSTOM_OPS": _on_or_off(settings.has_custom_ops),
        # CMake's default is a library that aborts the program where it would return an error.
        "onnxruntime_DISABLE_EXCEPTIONS": "OFF",
        **settings.tree.known({"ONNX_MINIMAL_BUILD": "ON"}),
    }


def _system_definitions(settings: CompileSettings) -> dict[str, str]:
    target = settings.target
    is_arm64 = target.arch == "aarch64"
    definitions = {}
    if is_arm64:
        definitions.update(settings.tree.known(_ARM_KERNELS))
    if target.os == "windows":
        definitions.update(_MSVC_DEFAULTS)
    if target.os == "macos":
        definitions["CMAKE_OSX_ARCHITECTURES"] = "arm64" if is_arm64 else target.arch
    return definitions


def _on_or_off(is_on: bool) -> str:
    return "ON" if is_on else "OFF"
