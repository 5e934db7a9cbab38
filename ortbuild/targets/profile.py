"""What a target machine is and has."""

import re
from typing import Annotated, Literal

from packaging import tags
from pydantic import AfterValidator, BeforeValidator, Field

from ortbuild.targets.architectures import ARCHITECTURES, Architecture
from ortbuild.yamlfile import Lowered, Many, Strict


def numbers(version: str) -> tuple[int, ...]:
    """`2.28` as `(2, 28)`, for comparing."""
    return tuple(map(int, re.findall(r"\d+", version)))


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _dotted_number(value: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)*", value):
        raise ValueError(f"expected a version such as 2.31, not {value!r}.")
    return value


def _python_version(value: object) -> str:
    match = re.fullmatch(r"(?:python|py|cp)?\s*3\.?(\d{1,2})", str(value).strip(), re.IGNORECASE)
    if not match or int(match[1]) < 8:
        raise ValueError(f"expected a Python series from 3.8 on, such as 3.11, not {value!r}.")
    return f"3.{match[1]}"


def _page_size(value: object) -> int:
    match = re.fullmatch(r"(\d+)\s*(k|kb|kib)?", str(value).strip(), re.IGNORECASE)
    size = int(match[1]) * (1024 if match[2] else 1) if match else 0
    if size not in (4096, 16384, 65536):
        raise ValueError(f"expected 4K, 16K or 64K, not {value!r}.")
    return size


def _gpu_architecture(value: object) -> int:
    match = re.fullmatch(r"(?:sm_?)?(\d{1,2})\.?(\d)", str(value).strip(), re.IGNORECASE)
    if not match:
        raise ValueError(f"expected a compute capability such as 87, not {value!r}.")
    return int(match[1] + match[2])


ARMV6 = re.compile(r"(r|raspberry)?[-_ ]?pi[-_ ]?(0|1|zero|armv6l?)[-_ ]?w?h?|armv6\w*|arm11\d\d[\w-]*")
NO_NEON = "means Armv6, as in the Pi 1 and Pi Zero. It has no NEON, which ONNX Runtime requires: use a Pi 2 or later."


def _with_neon(value: object) -> object:
    if ARMV6.fullmatch(str(value).strip().lower()):
        raise ValueError(f"{value} {NO_NEON}")
    return value


def _file_name(value: str) -> str:
    if not re.fullmatch(r"\w[\w. +-]*", value):
        raise ValueError(f"{value!r} becomes a file name: use letters, digits, `.`, `_` and `-`.")
    return value


DottedNumber = Annotated[str, AfterValidator(_dotted_number)]
PythonVersion = Annotated[str, BeforeValidator(_python_version)]
FileName = Annotated[str, AfterValidator(_file_name)]

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
TEGRA_GPUS = frozenset({53, 62, 72, 87, 101, 110})
"""The compute capabilities that only Jetson's GPUs have."""


class TargetSettings(Strict):
    """A base target and what differs from it."""

    base: str | None = None
    """A target's name or file. Without it, give `os`, `arch`, `python` and for Linux `glibc`."""
    name: FileName | None = None
    """The output folder's name. Default: the file's or the base's name."""
    description: str = ""
    """Shown by `ortbuild list`."""
    source: str = ""
    """Where the figures come from."""
    os: Annotated[Literal["linux", "windows", "macos"], Lowered] | None = None
    """Its operating system."""
    arch: Annotated[Literal["x86_64", "aarch64", "armv7l"], Lowered, BeforeValidator(_with_neon)] | None = None
    """Its architecture."""
    libc: Annotated[Literal["glibc", "musl"], Lowered] = "glibc"
    """Its C library, on Linux."""
    glibc: DottedNumber | None = None
    """The glibc that the machine has. Needing a newer one is an error, and so is what this one refuses."""
    glibcxx: DottedNumber | None = None
    """The highest GLIBCXX version of its libstdc++. It does not follow `glibc`."""
    cxxabi: DottedNumber | None = None
    """The highest CXXABI version of its libstdc++."""
    macos: DottedNumber | None = None
    """The macOS release."""
    cpu: Annotated[str, Field(pattern=r"^\w[\w.,=+-]*$"), BeforeValidator(_with_neon)] | None = None
    """A CPU model that qemu knows. Proofs are emulated on it, even on a machine of the same architecture."""
    page_size: Annotated[int, BeforeValidator(_page_size)] = 4096
    """`4K`, `16K` or `64K`."""
    python: PythonVersion | None = None
    """Its Python, such as 3.11."""
    any_python: bool = False
    """True if `python` is only a default, since such machines come with no particular one."""
    libraries: Many[str] = ()
    """Libraries that the system has beyond its OS's standard set and its GPU stack; `*` matches."""
    cuda: DottedNumber | None = None
    """The CUDA that is installed there."""
    cudnn: DottedNumber | None = None
    """Its cuDNN."""
    tensorrt: DottedNumber | None = None
    """Its TensorRT."""
    cuda_architectures: Many[Annotated[int, BeforeValidator(_gpu_architecture)]] = ()
    """The compute capabilities of its GPUs, such as 87."""


class Target(TargetSettings):
    """A machine that an artifact must run on, with every base applied."""

    name: FileName
    os: Annotated[Literal["linux", "windows", "macos"], Lowered]
    arch: Annotated[Literal["x86_64", "aarch64", "armv7l"], Lowered, BeforeValidator(_with_neon)]
    python: PythonVersion

    @property
    def is_host(self) -> bool:
        return self.base == "host"

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.arch]

    @property
    def is_jetson(self) -> bool:
        return self.arch == "aarch64" and not TEGRA_GPUS.isdisjoint(self.cuda_architectures)

    @property
    def system(self) -> str:
        """Such as `linux-aarch64`. Programs can move only between machines that agree in this."""
        return f"{self.os}-{self.arch}" + ("-musl" if self.libc == "musl" else "")

    def platform_tags(self) -> list[str]:
        """The wheel platforms that pip accepts there, best first."""
        if self.os == "windows":
            return [self.architecture.windows_platform]
        if self.os == "macos":
            major, minor, *_ = (*numbers(self.macos or "14"), 0)
            return list(tags.mac_platforms((major, minor), "arm64" if self.arch == "aarch64" else self.arch))
        if self.libc == "musl":
            names = ["musllinux_1_2", "musllinux_1_1"]
        else:
            minors = range(numbers(self.glibc or "2.17")[1], 4, -1)
            names = [name for m in minors for name in (f"manylinux_2_{m}", _OLD_MANYLINUX.get(m)) if name]
        return [f"{name}_{self.arch}" for name in [*names, "linux"]]

    def wheel_tags(self, python: str) -> list[tags.Tag]:
        version, platforms = numbers(python), self.platform_tags()
        interpreter = "cp" + python.replace(".", "")
        return [
            *tags.cpython_tags(version, [interpreter], platforms),
            *tags.compatible_tags(version, interpreter, platforms),
        ]
