"""Which libraries a target's system has: look-ups in libraries.yaml."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ortbuild.targets.profile import Target, numbers
from ortbuild.targets.tables import library_table

STACK_NAMES = {"cuda": "CUDA", "cudnn": "cuDNN", "tensorrt": "TensorRT"}


def matches(name: str, patterns: Iterable[str]) -> bool:
    if name.lower().endswith((".dll", ".drv")):
        return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
    return any(fnmatchcase(name, pattern) if "*" in pattern else name == pattern for pattern in patterns)


def system_provides(target: Target, name: str, *, with_python: bool) -> bool:
    """A driver always counts: whoever has the device has it, and it may never be carried."""
    known = library_table()
    patterns = [*known.windows.python] if target.os == "windows" and with_python else []
    if target.cuda:
        patterns += cuda_libraries(numbers(target.cuda)[0])
    for part, version in (("cudnn", target.cudnn), ("tensorrt", target.tensorrt)):
        if version:
            patterns += [pattern.replace("MAJOR", str(numbers(version)[0])) for pattern in getattr(known, part)]
    return is_standard(target, name) or is_driver(name) or matches(name, [*patterns, *target.libraries])


def is_standard(target: Target, name: str) -> bool:
    """Whether every system of the target's kind has it."""
    known = library_table()
    if target.os == "linux":
        return matches(name, known.linux.glibc if target.libc == "glibc" else known.linux.musl)
    return matches(name, known.windows.names if target.os == "windows" else known.macos.names)


def cuda_libraries(major: int) -> list[str]:
    return list(library_table().cuda.by_major.get(major, ()))


def gpu_stack_of(name: str) -> tuple[str, int] | None:
    """The part of NVIDIA's stack, and its major version, that a library belongs to, if its name tells."""
    majors = [major for major in library_table().cuda.by_major if matches(name, cuda_libraries(major))]
    if majors:
        return "cuda", majors[0] if len(majors) == 1 else 0
    for part in ("cudnn", "tensorrt"):
        if matches(name, [pattern.replace("MAJOR", "*") for pattern in getattr(library_table(), part)]):
            return part, (numbers(name.replace("64_", "_").rpartition(".so")[2]) or (0,))[0]
    return None


def is_driver(name: str) -> bool:
    return matches(name, library_table().drivers.names)


def is_usual(name: str) -> bool:
    return matches(name, library_table().usual.names)


def is_vc_runtime(name: str) -> bool:
    return matches(name, library_table().windows.vc_runtime)


def ships_with_python(name: str) -> bool:
    return matches(name, library_table().windows.python)


def windows_has_old_copy(name: str) -> bool:
    return matches(name, library_table().windows.shadowing)
