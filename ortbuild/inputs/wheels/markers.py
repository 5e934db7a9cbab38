"""Environment markers, such as `sys_platform == "win32"`, evaluated for a target and not for this machine."""

from packaging.requirements import Requirement

from ortbuild.targets import Target


def marker_environment(target: Target, python: str) -> dict[str, str]:
    """Return the value of every marker variable. What a target does not tell has the value that uv assumes."""
    platform = target.platform
    return {
        "os_name": "posix" if platform.is_posix else "nt",
        "sys_platform": platform.sys_platform,
        "platform_system": platform.kernel,
        "platform_machine": platform.machine_name,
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
