"""The finished wheel that a `runtime.pip` recipe starts from."""

from dataclasses import dataclass
from pathlib import Path

from ortbuild.binary.contents import MODULE_STEM
from ortbuild.errors import BadInput
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.resolver import NoWheel
from ortbuild.inputs.wheels import StoredWheel, fetch_wheels
from ortbuild.targets import Target


@dataclass(frozen=True)
class PublishedWheel:
    requirement: str
    """Narrowed to the releases that fit the target; or the path of a local wheel."""
    local_file: Path | None
    origin: str
    """`file:line` of `runtime.pip`."""


def fetch_published_wheel(fetcher: Fetcher, wanted: PublishedWheel, target: Target, python: str) -> StoredWheel:
    try:
        if wanted.local_file:
            wheels = [StoredWheel.of(wanted.local_file)]
        else:
            wheels = fetch_wheels(fetcher, lock_keys.RUNTIME, [wanted.requirement], target, python, dependencies=False)
        modules = [file for wheel in wheels for file in _runtime_modules(wheel.unpacked(fetcher.store))]
    except NoWheel as error:
        fix = f"{error.fix} Or compile one with `runtime.source`."
        raise BadInput(f"{wanted.origin}: {error.message}", fix) from error
    except BadInput as error:
        raise BadInput(f"{wanted.origin}: {error.message}", error.fix) from error
    if not modules:
        raise BadInput(
            f"{wanted.origin}: {wanted.requirement} is not an ONNX Runtime wheel.",
            "Name onnxruntime, onnxruntime-gpu, onnxruntime-openvino or a build of your own.",
        )
    return wheels[0]


def _runtime_modules(unpacked: Path) -> list[Path]:
    return list(unpacked.glob(f"onnxruntime/capi/{MODULE_STEM}*"))
