"""Finding Visual Studio's C++ tools, and the variables that its developer prompt would set."""

import os
import shutil
from functools import cache
from pathlib import Path

from ortbuild import process
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.targets import host, numbers

_TOOLS_COMPONENT = {"x64": "x86.x64", "arm64": "ARM64"}
_OLDEST_MAJOR = 17
# The script's path is passed in a variable, since cmd has quoting rules of its own.
_SCRIPT_VARIABLE = "ORTBUILD_VCVARSALL"


def installed_version(generator: str) -> str:
    """Return the version of the Visual Studio that a generator names, or an empty string if it is not installed."""
    major = numbers(generator.removeprefix("Visual Studio "))[0]
    return _ask_installer("installationVersion", f"[{major},{major + 1})")


def compiler() -> str:
    """Return the path of cl if it is only on the developer prompt's PATH, and else its name."""
    prompt_path = developer_variables().get("PATH")
    found = shutil.which("cl", path=prompt_path) if prompt_path else None
    return found or "cl"


@cache
def developer_variables() -> dict[str, str]:
    """Return what the developer prompt of the newest Visual Studio changes in the environment.

    That is nothing inside such a prompt, on other systems, and without Visual Studio.
    """
    if os.name != "nt" or process.find_tool("cl"):
        return {}
    installation = _ask_installer("installationPath", f"[{_OLDEST_MAJOR},)")
    if not installation:
        return {}

    script = Path(installation, "VC", "Auxiliary", "Build", "vcvarsall.bat")
    variables = _variables_after(script)
    return {name: value for name, value in variables.items() if os.environ.get(name) != value}


def _variables_after(script: Path) -> dict[str, str]:
    # Code page 65001 is UTF-8.
    command = ["cmd", "/d", "/c", "chcp", "65001", "&&", "call", f"%{_SCRIPT_VARIABLE}%", _platform(), "&&", "set"]
    changes = {_SCRIPT_VARIABLE: f'"{script}"', "PATH": process.search_path(), "VSCMD_SKIP_SENDTELEMETRY": "1"}
    result = process.run(command, env=changes, check=False)
    if result.returncode:
        output = process.last_lines(result.stdout + result.stderr)
        raise MissingPrerequisiteError(f"{script} failed:\n{output}", "Repair Visual Studio's C++ tools.")

    variables = {}
    for line in result.stdout.splitlines():
        name, equals_sign, value = line.partition("=")
        if equals_sign and name.isidentifier() and name != _SCRIPT_VARIABLE:
            variables[name.upper()] = value
    return variables


def _platform() -> str:
    return "arm64" if host().arch == "aarch64" else "x64"


def _ask_installer(property_name: str, versions: str) -> str:
    """Return a property of the newest Visual Studio in a range of versions that has the C++ tools."""
    installer = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio", "Installer")
    vswhere = process.find_tool(str(installer / "vswhere.exe"), "vswhere")
    if not vswhere:
        return ""

    tools = f"Microsoft.VisualStudio.Component.VC.Tools.{_TOOLS_COMPONENT[_platform()]}"
    query = ["-products", "*", "-version", versions, "-requires", tools, "-latest"]
    return process.run([vswhere, *query, "-utf8", "-property", property_name]).stdout.strip()
