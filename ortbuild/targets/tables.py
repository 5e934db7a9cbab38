"""The data files of this package as typed models. Each file explains its own tables."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, TypeAdapter

from ortbuild.yamlfile import Strict


class Sourced(Strict):
    source: str
    """Where the facts come from."""


class ModelLimits(Sourced):
    ort: str
    ir: int
    opset: int


class FirstRelease(Sourced):
    first: str = Field(alias="from")


class NewestGcc(Sourced):
    up_to: str
    gcc: int


class OptionalDependencies(Sourced):
    words: dict[str, list[str]]


class DependencyLicences(Sourced):
    names: dict[str, str]


class GpuWheels(Sourced):
    versions: str
    arch: str
    cuda: int
    cudnn: int
    code: list[int]
    ptx: int | None = None


class SourceRange(Sourced):
    part: str
    name: str
    version: str
    first: str = Field("0", alias="from")
    up_to: str = "999"


class GpuArchitectures(Sourced):
    up_to_sm: int
    first_cuda: str = Field(alias="from")
    last_major: int | None = None


class OpenVinoRelease(Sourced):
    up_to: str
    version: str


class SessionConfig(Sourced):
    keys: str


class LowestDriver(Sourced):
    by_cuda: dict[int, int]


class DebianRelease(Sourced):
    name: str
    glibc: str
    glibcxx: str
    gcc: int
    python: str


class AddedOperators(Sourced):
    by_cpu: dict[str, dict[str, list[str]]]


class GitHubRunners(Sourced):
    labels: dict[str, str]


class CondaToolchain(Sourced):
    packages: list[str]


class DebianPythonPackages(Sourced):
    names: dict[str, tuple[str, str]]
    """For a requirement's name: its Debian package, and its top module."""


class Compatibility(Strict):
    models: list[ModelLimits]
    numpy2: FirstRelease
    newest_gcc: list[NewestGcc]
    optional_dependencies: OptionalDependencies
    dependency_licences: DependencyLicences
    gpu_wheels: list[GpuWheels]
    source_ranges: list[SourceRange]
    gpu_architectures: list[GpuArchitectures]
    openvino: list[OpenVinoRelease]
    session_config: SessionConfig
    lowest_driver: LowestDriver
    debian_releases: list[DebianRelease]
    added_operators: AddedOperators
    runners: GitHubRunners
    old_aarch64_toolchain: CondaToolchain
    debian_python_packages: DebianPythonPackages


class Cpu(Strict):
    part: int
    features: str
    flags: str


class LibraryNames(Sourced):
    names: list[str]


class LinuxLibraries(Sourced):
    glibc: list[str]
    musl: list[str]


class WindowsLibraries(LibraryNames):
    python: list[str]
    vc_runtime: list[str]
    shadowing: list[str]


class CudaLibraries(Sourced):
    by_major: dict[int, list[str]]


class Libraries(Strict):
    linux: LinuxLibraries
    usual: LibraryNames
    macos: LibraryNames
    windows: WindowsLibraries
    drivers: LibraryNames
    cuda: CudaLibraries
    cudnn: list[str]
    tensorrt: list[str]


@cache
def compatibility_table() -> Compatibility:
    return Compatibility.model_validate(_read("compatibility.yaml"))


@cache
def cpu_table() -> dict[str, Cpu]:
    return TypeAdapter(dict[str, Cpu]).validate_python(_read("cpus.yaml"))


@cache
def library_table() -> Libraries:
    return Libraries.model_validate(_read("libraries.yaml"))


def _read(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(name).read_bytes())
