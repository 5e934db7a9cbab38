"""Where the parts of a build come from. Each stage describes its own inputs, and the SBOM lists them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ortbuild.binary.packages import Package, read_dist_info
from ortbuild.binary.wheel import WheelTree
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.store import Store


@dataclass(frozen=True)
class Input:
    """Source code, a wheel or a model that went into a build."""

    package: Package
    address: str | None = None
    sha256: str | None = None
    commit: str | None = None
    patches: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each patch, by the patch's name."""


@dataclass(frozen=True)
class Origin:
    """ONNX Runtime itself, and the dependencies that were compiled into it."""

    runtime: Input
    compiled_in: Sequence[Input] = ()


def describe_wheel(store: Store, wheel: StoredWheel) -> Input:
    tree = WheelTree(wheel.unpacked(store))
    return Input(package=read_dist_info(tree.dist_info), address=wheel.name, sha256=wheel.sha256)
