"""Environment markers, such as `sys_platform == "win32"`, evaluated for a target and not for this machine."""

from packaging.requirements import Requirement

from ortbuild.targets import Target

_SYSTEMS = {
    "linux": {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"},
    "macos": {"os_name": "posix", "sys_platform": "darwin", "platform_system": "Darwin"},
    "windows": {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"},
}
# Where `platform.machine()` does not give the name that Linux has for the architecture.
_OTHER_MACHINE_NAMES = {"macos-aarch64": "arm64", "windows-aarch64": "ARM64", "windows-x86_64": "AMD64"}


def marker_environment(target: Target, python: str) -> dict[str, str]:
    """Return the value of every marker variable. What a target does not tell has the value that uv assumes."""
    return {
        **_SYSTEMS[target.os],
        "platform_machine": _OTHER_MACHINE_NAMES.get(target.system, target.arch),
        "platform_release": "",
        "platform_version": "",
        "platform_python_implementation": "CPython",
        "implementation_name": "cpython",
        "implementation_version": f"{python}.0",
        "python_full_version": f"{python}.0",
        "python_version": python,
    }


def applies_to(requirement: Requirement, target: Target, python: str, extra: str = "") -> bool:
    """Return whether the requirement's marker holds on the target, with that extra chosen."""
    if requirement.marker is None:
        return True
    return requirement.marker.evaluate({**marker_environment(target, python), "extra": extra})
