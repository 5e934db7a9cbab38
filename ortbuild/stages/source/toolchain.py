"""The host's compiler, asked before the compile whether its output can serve the target."""

import os
import re
import shlex
from pathlib import Path

from ortbuild import process
from ortbuild.binary.ceilings import excesses
from ortbuild.binary.elf import read_elf
from ortbuild.errors import MissingPrerequisiteError, OrtbuildError
from ortbuild.recipe import Source
from ortbuild.stages.source import cross
from ortbuild.stages.source.jetpack import tensorrt_files_missing
from ortbuild.stages.source.patches import patch_tool
from ortbuild.stages.source.sdks import providers_to_fetch, sdk_problems
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets import host
from ortbuild.targets.compatibility import newest_gcc

TOOLCHAIN_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS")
_PROBE = Path(__file__).with_name("toolchain_probe.cpp")
_OTHER_COMPILER = "Set CC and CXX to another compiler"


def compiler(settings: CompileSettings, pinned: Path | None = None) -> list[str]:
    """The C++ compiler's command, chosen as CMake will choose it."""
    if named := settings.source.defines.get("CMAKE_CXX_COMPILER"):
        return [named]
    if cross.is_cross(settings.target, host()):
        return [str(pinned / "aarch64-conda-linux-gnu-g++") if pinned else str(cross.compiler_name(settings.target))]
    return shlex.split(os.environ.get("CXX", "")) or ["cl" if os.name == "nt" else "c++"]


def compiler_identity(command: list[str], source: Source) -> str:
    if source.generator != "Ninja":
        return f"Visual Studio {_visual_studio()}"
    result = process.run([*command, *([] if os.name == "nt" else ["--version"])], check=False)
    return (result.stdout + result.stderr).strip().partition("\n")[0]


def missing_prerequisites(settings: CompileSettings, scratch: Path) -> list[OrtbuildError]:
    """What keeps this machine from compiling for the target. Needs no source."""
    is_cross = settings.can_cross_compile_on(host())
    if settings.target.system != host().system and not is_cross:
        return [
            MissingPrerequisiteError(
                f"Compiling for {settings.target.name} needs a {settings.target.system} machine, "
                f"and this is {host().system}.",
                "Build on such a machine, or assemble a published wheel with `runtime.pip`. "
                "Cross compiles go from Linux to Arm Linux: for the cpu provider, "
                "and from x86-64 for cuda and tensorrt with CUDA 12 or later.",
            )
        ]
    found: list[OrtbuildError] = []
    try:
        patch_tool()
    except MissingPrerequisiteError as error:
        found.append(error)
    if is_cross:
        if any(provider.cross_sdk == "jetpack" for provider in settings.providers) and not settings.source.jetpack:
            found.append(tensorrt_files_missing(settings.target))
        if (name := cross.compiler_name(settings.target)) and not process.find_tool(compiler(settings)[0]):
            fix = f"Install g++-{name.removesuffix('-g++')}, or use `--set image=arm-cross`."
            found.append(MissingPrerequisiteError(f"The cross compiler `{name}` is not installed.", fix))
    elif not _has_compiler(settings):
        windows = "Install Visual Studio 2022's C++ tools. With Ninja, use its x64 Native Tools prompt."
        fix = windows if os.name == "nt" else "Install g++, or set CC and CXX."
        found.append(MissingPrerequisiteError(f"The C++ compiler `{compiler(settings)[0]}` is not installed.", fix))
    elif settings.target.os == "linux":
        found += _try_compiler(settings, scratch)
    fetched = providers_to_fetch(settings, host())
    installed = [provider for provider in settings.providers if provider not in fetched]
    return [*found, *sdk_problems(installed, settings, _gcc_version(compiler(settings)))]


def _has_compiler(settings: CompileSettings) -> bool:
    if settings.source.generator == "Ninja":
        return bool(process.find_tool(compiler(settings)[0]))
    return bool(_visual_studio())


def _visual_studio() -> str:
    """The version of Visual Studio 2022 with its C++ tools, or nothing."""
    folder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio", "Installer")
    if not (vswhere := process.find_tool(str(folder / "vswhere.exe"))):
        return ""
    query = ["-products", "*", "-version", "[17,18)", "-requires", "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"]
    return process.run([vswhere, *query, "-latest", "-property", "installationVersion"]).stdout.strip()


def _try_compiler(settings: CompileSettings, scratch: Path) -> list[OrtbuildError]:
    flags = [
        settings.source.defines.get("CMAKE_CXX_FLAGS", os.environ.get("CXXFLAGS", "")),
        os.environ.get("LDFLAGS", ""),
    ]
    flags.append(settings.source.defines.get("CMAKE_SHARED_LINKER_FLAGS", ""))
    sysroot = (
        [f"--sysroot={settings.source.defines['CMAKE_SYSROOT']}"] if "CMAKE_SYSROOT" in settings.source.defines else []
    )
    command = [*compiler(settings), *sysroot, "-std=c++17", "-shared", "-fPIC", "-pthread", str(_PROBE)]
    result = process.run([*command, *shlex.split(" ".join(flags)), "-ldl", "-o", scratch / "probe.so"], check=False)
    binary = None if result.returncode else read_elf(scratch / "probe.so")
    if binary is None:
        message = f"{compiler(settings)[0]} cannot build a C++17 library:\n{process.last_lines(result.stderr, 6)}"
        return [MissingPrerequisiteError(message, f"{_OTHER_COMPILER}, or correct its flags.")]
    if not (too_new := excesses(binary, settings.target)):
        return []
    needs = " and ".join(f"{excess.family} {excess.needs} (it has {excess.has})" for excess in too_new)
    return [
        MissingPrerequisiteError(
            f"What this machine's compiler builds would not load on {settings.target.name}: it needs {needs}.",
            f"Build on a system as old as the target, such as with `--set image=manylinux`. {_OTHER_COMPILER} "
            "that has an older sysroot, or use `--set target=host` for a wheel that only suits systems like this one.",
        )
    ]


def _gcc_version(command: list[str]) -> int | None:
    if os.name == "nt" or not process.find_tool(command[0]):
        return None
    macros = process.run([*command, "-dM", "-E", "-x", "c++", "-"]).stdout
    found = re.search(r"#define __GNUC__ (\d+)", macros)
    return int(found[1]) if found and "__clang__" not in macros else None


def check_compiler_fits(command: list[str], settings: CompileSettings, tree: Path, version: str) -> None:
    """What only the fetched tree and SDKs can tell."""
    gcc = _gcc_version(command)
    for problem in sdk_problems(providers_to_fetch(settings, host()), settings, gcc):
        raise problem
    if not gcc:
        return
    rules = (tree / "cmake" / "CMakeLists.txt").read_text(encoding="utf-8")
    floor = re.search(r'"GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS (\d+)[\d.]*\)\s+message\(FATAL', rules)
    if floor and gcc < int(floor[1]):
        raise MissingPrerequisiteError(
            f"ORT {version} needs GCC {floor[1]} or later, not {gcc}.", f"{_OTHER_COMPILER}."
        )
    # A patch or a forced include is how people cure it, so they are trusted.
    cured = settings.source.patches or "cstdint" in settings.source.defines.get(
        "CMAKE_CXX_FLAGS", os.environ.get("CXXFLAGS", "")
    )
    if (ceiling := newest_gcc(version)) and gcc > ceiling and not cured:
        raise MissingPrerequisiteError(
            f"ORT {version} does not compile with GCC {gcc}; the newest that fits is {ceiling}.",
            f"{_OTHER_COMPILER}, such as gcc-{ceiling} and g++-{ceiling}, or build a newer ORT.",
        )
