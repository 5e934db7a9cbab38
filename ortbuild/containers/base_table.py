"""Typed models for bases.yaml. The comments in that file say more about its tables."""

from functools import cache
from pathlib import Path

from pydantic import Field

from ortbuild.targets.tables import Sourced
from ortbuild.yamlfile import StrictModel
from ortbuild.yamlfile.shipped import read_shipped


class System(Sourced):
    """The Linux distribution of a base image."""

    name: str
    glibc: str
    oldest_glibc: str
    gcc: list[int]


class OldestGcc(Sourced):
    first: str = Field(alias="from")
    gcc: int
    arch: str | None = None
    provider: str | None = None


class UsualCuda(Sourced):
    version: str


class Base(Sourced):
    image: str
    system: str
    """A key of `systems`."""


class CudaBase(Base):
    cuda: str
    cudnn: int
    installs_jetpack: bool = False
    """Whether the image itself has no CUDA, and gets it from NVIDIA's Jetson repository."""


class UsualTensorRt(Sourced):
    by_cuda: dict[int, str]


class OpenVinoBases(Sourced):
    default_up_to: str
    """The last series of ONNX Runtime that is compiled in the Dockerfile's default base."""
    repositories: dict[str, str]
    """The image for each system. Its tag is OpenVINO's version."""


class CrossBases(Sourced):
    by_sysroot: dict[str, str]


class BaseTable(StrictModel):
    """The content of bases.yaml."""

    systems: dict[str, System]
    oldest_gcc: list[OldestGcc]
    usual_cuda: UsualCuda
    cuda_bases: dict[str, list[CudaBase]]
    usual_tensorrt: UsualTensorRt
    openvino: OpenVinoBases
    cross_bases: CrossBases


@cache
def base_table() -> BaseTable:
    return BaseTable.model_validate(read_shipped(Path(__file__).with_name("bases.yaml")))
