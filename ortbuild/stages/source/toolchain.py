"""Which C++ compiler a build uses, and which version it is."""

import os
import re
import shlex
from pathlib import Path

from ortbuild import process
from ortbuild.stages.source import cross
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets import host

TOOLCHAIN_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS")
_GCC_MAJOR_MACRO = re.compile(r"#define __GNUC__ (?P<major>\d+)")
_VISUAL_STUDIO_2022 = "[17,18)"
_VISUAL_CPP_TOOLS = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"


def compiler_command(settings: CompileSettings, pinned_compilers: Path | None = None) -> list[str]:
    """Return the command of the C++ compiler, chosen as CMake will choose it.

    `pinned_compilers` is the folder of the fetched cross compilers, for a target that gets them.
    """
    named_in_recipe = settings.source.defines.get("CMAKE_CXX_COMPILER")
    if named_in_recipe:
        return [named_in_recipe]

    if cross.is_cross(settings.target, host()):
        if pinned_compilers:
            return [str(pinned_compilers / f"{cross.PINNED_TRIPLE}-g++")]
        return [str(cross.compiler_name(settings.target))]

    named_in_environment = shlex.split(os.environ.get("CXX", ""))
    if named_in_environment:
        return named_in_environment
    return ["cl" if os.name == "nt" else "c++"]


def compiler_flags(settings: CompileSettings) -> str:
    """Return the user's flags for the C++ compiler. As in CMake, a definition hides the variable."""
    return settings.source.defines.get("CMAKE_CXX_FLAGS", os.environ.get("CXXFLAGS", ""))


def has_compiler(settings: CompileSettings) -> bool:
    if not settings.uses_ninja:
        return bool(_visual_studio_version())
    program = compiler_command(settings)[0]
    return bool(process.find_tool(program))


def compiler_identity(compiler: list[str], settings: CompileSettings) -> str:
    """Return a line that names the compiler and its version."""
    if not settings.uses_ninja:
        return f"Visual Studio {_visual_studio_version()}"

    # cl has no such flag. It prints its version when it is given no arguments.
    command = compiler if os.name == "nt" else [*compiler, "--version"]
    result = process.run(command, check=False)
    output = (result.stdout + result.stderr).strip()
    first_line, _, _ = output.partition("\n")
    return first_line


def gcc_version(compiler: list[str]) -> int | None:
    """Return the compiler's major version, or None if it is not GCC or is not installed."""
    if os.name == "nt" or not process.find_tool(compiler[0]):
        return None

    macros = process.run([*compiler, "-dM", "-E", "-x", "c++", "-"]).stdout
    match = _GCC_MAJOR_MACRO.search(macros)
    if not match or "__clang__" in macros:  # Clang defines GCC's macros too
        return None
    return int(match["major"])


def _visual_studio_version() -> str:
    """Return the version of Visual Studio 2022, or an empty string unless it is installed with its C++ tools."""
    installer = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio", "Installer")
    vswhere = process.find_tool(str(installer / "vswhere.exe"))
    if not vswhere:
        return ""

    query = ["-products", "*", "-version", _VISUAL_STUDIO_2022, "-requires", _VISUAL_CPP_TOOLS]
    result = process.run([vswhere, *query, "-latest", "-property", "installationVersion"])
    return result.stdout.strip()
