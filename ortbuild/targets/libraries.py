"""Which libraries a target's system has: look-ups in libraries.yaml."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from ortbuild.targets.compatibility import table
from ortbuild.targets.profile import Target, numbers

STACK_NAMES = {"cuda": "CUDA", "cudnn": "cuDNN", "tensorrt": "TensorRT"}


def _table() -> Any:
    return table("libraries")


def matches(name: str, patterns: Iterable[str]) -> bool:
    if name.lower().endswith((".dll", ".drv")):
        return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
    return any(fnmatchcase(name, pattern) if "*" in pattern else name == pattern for pattern in patterns)


def system_provides(target: Target, name: str, *, with_python: bool) -> bool:
    """A driver always counts: whoever has the device has it, and it may never be carried."""
    known = _table()
    patterns = [*known["windows"]["python"]] if target.os == "windows" and with_python else []
    if target.cuda:
        patterns += cuda_libraries(numbers(target.cuda)[0])
    for part, version in (("cudnn", target.cudnn), ("tensorrt", target.tensorrt)):
        if version:
            patterns += [pattern.replace("MAJOR", str(numbers(version)[0])) for pattern in known[part]]
    return is_standard(target, name) or is_driver(name) or matches(name, [*patterns, *target.libraries])


def is_standard(target: Target, name: str) -> bool:
    """Whether every system of the target's kind has it."""
    system = _table()[target.os]
    return matches(name, system[target.libc] if target.os == "linux" else system["names"])


def cuda_libraries(major: int) -> list[str]:
    return list(_table()["cuda"].get(major, ()))


def gpu_stack_of(name: str) -> tuple[str, int] | None:
    """The part of NVIDIA's stack, and its major version, that a library belongs to, if its name tells."""
    majors = [major for major in _table()["cuda"] if major != "source" and matches(name, cuda_libraries(major))]
    if majors:
        return "cuda", majors[0] if len(majors) == 1 else 0
    for part in ("cudnn", "tensorrt"):
        if matches(name, [pattern.replace("MAJOR", "*") for pattern in _table()[part]]):
            return part, (numbers(name.replace("64_", "_").rpartition(".so")[2]) or (0,))[0]
    return None


def is_driver(name: str) -> bool:
    return matches(name, _table()["drivers"]["names"])


def is_usual(name: str) -> bool:
    return matches(name, _table()["usual"]["names"])


def is_vc_runtime(name: str) -> bool:
    return matches(name, _table()["windows"]["vc_runtime"])


def ships_with_python(name: str) -> bool:
    return matches(name, _table()["windows"]["python"])


def windows_has_old_copy(name: str) -> bool:
    return matches(name, _table()["windows"]["shadowing"])
