"""Checks, before the compile, that this machine's compiler, tools and SDKs can build for the target."""

import os
import shlex
from pathlib import Path

from ortbuild import process
from ortbuild.binary.ceilings import excesses
from ortbuild.binary.elf.reader import read_elf
from ortbuild.compiler.settings import CompileSettings
from ortbuild.compiler.toolchains import cross
from ortbuild.compiler.toolchains.sdks import providers_to_fetch, sdk_problems
from ortbuild.compiler.toolchains.toolchain import compiler_command, compiler_flags, gcc_version, has_compiler
from ortbuild.compiler.tree.patches import patch_tool
from ortbuild.errors import MissingPrerequisiteError, OrtbuildError
from ortbuild.targets import host
from ortbuild.targets.compatibility import newest_gcc

_PROBE_SOURCE = Path(__file__).with_name("toolchain_probe.cpp")
_PROBE_ERROR_LINES = 6
_USE_ANOTHER_COMPILER = "Set CC and CXX to another compiler"
# A compiler may know -std=c++20 and still have a standard library without these.
_CXX20_HEADERS = ("bit", "concepts", "span")


def missing_prerequisites(settings: CompileSettings, scratch: Path) -> list[OrtbuildError]:
    """Return what keeps this machine from compiling for the target. This needs no source."""
    target = settings.target
    is_cross_compile = settings.can_cross_compile_on(host())
    if target.system != host().system and not is_cross_compile:
        problem = f"Compiling for {target.name} needs a {target.system} machine, and this is {host().system}."
        fix = (
            "Build on such a machine, or assemble a published wheel with `runtime.pip`. "
            "Cross compiles go from Linux to Arm Linux: for the cpu provider, "
            "and from x86-64 for cuda and tensorrt with CUDA 12 or later."
        )
        return [MissingPrerequisiteError(problem, fix)]

    missing: list[OrtbuildError] = []
    try:
        patch_tool()
    except MissingPrerequisiteError as error:
        missing.append(error)

    compiler = compiler_command(settings)
    if is_cross_compile:
        name = cross.compiler_name(target, settings.tree.oldest_gcc)
        if name and not process.find_tool(compiler[0]):
            fix = f"Install g++-{target.architecture.cross_triple}, or use `--set image=arm-cross`."
            missing.append(MissingPrerequisiteError(f"The cross compiler `{name}` is not installed.", fix))
    elif not has_compiler(settings):
        fix = "Install g++, or set CC and CXX."
        if os.name == "nt":
            fix = "Install the C++ tools of Visual Studio 2022 or later, and of the version that `generator` names."
        missing.append(MissingPrerequisiteError(f"The C++ compiler `{compiler[0]}` is not installed.", fix))
    elif target.platform.toolchain == "gnu":
        missing += _try_compiler(settings, scratch)

    fetched = providers_to_fetch(settings, host())
    installed = [provider for provider in settings.providers if provider not in fetched]
    return [*missing, *sdk_problems(installed, settings, gcc_version(compiler))]


def check_compiler_fits(compiler: list[str], settings: CompileSettings, tree: Path, version: str) -> None:
    """Refuse a compiler, a tree and SDKs that do not suit one another. That shows only once they are all here."""
    gcc = gcc_version(compiler)
    problems = sdk_problems(settings.providers, settings, gcc)
    if problems:
        raise problems[0]

    if gcc:
        _check_gcc(gcc, settings, version)
    if os.name != "nt":
        _check_standard_library(compiler, settings, tree, version)


def _try_compiler(settings: CompileSettings, scratch: Path) -> list[OrtbuildError]:
    """Compile a small library, and check that the target's glibc and libstdc++ are new enough to load it."""
    library = scratch / "probe.so"
    command = _probe_command(settings, library)
    result = process.run(command, check=False)
    binary = read_elf(library) if result.returncode == 0 else None
    if binary is None:
        output = process.last_lines(result.stderr, _PROBE_ERROR_LINES)
        message = f"{command[0]} cannot build a C++17 library:\n{output}"
        return [MissingPrerequisiteError(message, f"{_USE_ANOTHER_COMPILER}, or correct its flags.")]

    too_new = excesses(binary, settings.target)
    if not too_new:
        return []
    needs = " and ".join(f"{excess.family} {excess.needs} (it has {excess.has})" for excess in too_new)
    message = f"What this machine's compiler builds would not load on {settings.target.name}: it needs {needs}."
    fix = (
        f"Build on a system as old as the target, such as with `--set image=manylinux`. {_USE_ANOTHER_COMPILER} "
        "that has an older sysroot, or use `--set target=host` for a wheel that only suits systems like this one."
    )
    return [MissingPrerequisiteError(message, fix)]


def _probe_command(settings: CompileSettings, library: Path) -> list[str]:
    """Return the command that compiles the probe with the sysroot and the flags that the build will have."""
    defines = settings.source.defines
    link_flags = [os.environ.get("LDFLAGS", ""), defines.get("CMAKE_SHARED_LINKER_FLAGS", "")]
    command = compiler_command(settings)
    if "CMAKE_SYSROOT" in defines:
        command.append(f"--sysroot={defines['CMAKE_SYSROOT']}")
    command += ["-std=c++17", "-shared", "-fPIC", "-pthread", str(_PROBE_SOURCE)]
    command += shlex.split(" ".join([compiler_flags(settings), *link_flags]))
    command += ["-ldl", "-o", str(library)]
    return command


def _check_gcc(gcc: int, settings: CompileSettings, version: str) -> None:
    oldest = settings.tree.oldest_gcc
    if gcc < oldest:
        message = f"ORT {version} needs GCC {oldest} or later, not {gcc}."
        raise MissingPrerequisiteError(message, f"{_USE_ANOTHER_COMPILER}.")

    # People make an old tree compile with a patch, or by forcing an include of <cstdint>. Such builds are trusted.
    is_trusted = settings.source.patches or "cstdint" in compiler_flags(settings)
    newest = newest_gcc(version)
    if newest and gcc > newest and not is_trusted:
        raise MissingPrerequisiteError(
            f"ORT {version} does not compile with GCC {gcc}; the newest that fits is {newest}.",
            f"{_USE_ANOTHER_COMPILER}, such as gcc-{newest} and g++-{newest}, or build a newer ORT.",
        )


def _check_standard_library(compiler: list[str], settings: CompileSettings, tree: Path, version: str) -> None:
    """Refuse a compiler that lacks the C++20 that the tree or one of its providers is written in."""
    headers = list(_CXX20_HEADERS) if settings.tree.cxx_standard >= 20 else []
    if _providers_use_format(settings, tree):
        headers.append("format")
    if not headers:
        return

    standard = max(settings.tree.cxx_standard, 20)
    command = [*compiler, *shlex.split(compiler_flags(settings)), f"-std=c++{standard}", "-E", "-x", "c++", "-"]
    result = process.run(command, stdin="".join(f"#include <{header}>\n" for header in headers), check=False)
    if result.returncode:
        output = process.last_lines(result.stderr, _PROBE_ERROR_LINES)
        example = "GCC 13" if "format" in headers else f"GCC {settings.tree.oldest_gcc}"
        raise MissingPrerequisiteError(
            f"This build of ORT {version} needs parts of C++{standard} that {compiler[0]} lacks:\n{output}",
            f"{_USE_ANOTHER_COMPILER}, such as {example} or later.",
        )


def _providers_use_format(settings: CompileSettings, tree: Path) -> bool:
    """Return whether a provider includes <format> with no fallback, as OpenVINO's does from 1.23."""
    for provider in settings.providers:
        folder = tree / "onnxruntime" / "core" / "providers" / provider.name
        files = [] if provider.is_cpu else [*folder.rglob("*.cc"), *folder.rglob("*.h")]
        for file in files:
            text = file.read_bytes()
            if b"\n#include <format>" in text and b"__has_include" not in text and b"__cpp_lib_format" not in text:
                return True
    return False
