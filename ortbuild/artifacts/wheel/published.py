"""The finished wheel that a `runtime.pip` recipe starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement

from ortbuild.binary.contents import MODULE_STEM
from ortbuild.errors import BadInput, OrtbuildError
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import StoredWheel, fetch_wheels
from ortbuild.inputs.wheels.resolver import NoWheel, resolve_wheels
from ortbuild.targets import Target

_MODULE_PATTERN = f"onnxruntime/capi/{MODULE_STEM}*"


@dataclass(frozen=True)
class PublishedWheel:
    requirement: str
    """The recipe's requirement, narrowed to the releases that fit the target; or the path of a local wheel."""
    local_file: Path | None
    origin: str
    """The `file:line` of `runtime.pip` in the recipe."""
    by_python: Mapping[str, str] = field(default_factory=dict)

    def for_python(self, python: str) -> "PublishedWheel":
        if python not in self.by_python:
            return self
        return PublishedWheel(self.by_python[python], None, self.origin)


def fetch_published_wheel(fetcher: Fetcher, wanted: PublishedWheel, target: Target, python: str) -> StoredWheel:
    """Fetch the wheel, and check that it holds ONNX Runtime. Errors point at the recipe's line."""
    wanted = wanted.for_python(python)
    try:
        if wanted.local_file:
            wheels = [StoredWheel.of(wanted.local_file)]
        else:
            wheels = fetch_wheels(fetcher, lock_keys.RUNTIME, [wanted.requirement], target, python, dependencies=False)
        modules = [file for wheel in wheels for file in wheel.unpacked(fetcher.store).glob(_MODULE_PATTERN)]
    except NoWheel as error:
        fix = f"{_name_a_release(fetcher, wanted, target, python) or error.fix} Or compile one with `runtime.source`."
        raise BadInput(f"{wanted.origin}: {error.message}", fix) from error
    except BadInput as error:
        raise BadInput(f"{wanted.origin}: {error.message}", error.fix) from error

    if not modules:
        raise BadInput(
            f"{wanted.origin}: {wanted.requirement} is not an ONNX Runtime wheel.",
            "Name onnxruntime, onnxruntime-gpu, onnxruntime-openvino or a build of your own.",
        )
    return wheels[0]


def _name_a_release(fetcher: Fetcher, wanted: PublishedWheel, target: Target, python: str) -> str | None:
    """Return advice that names the newest release with a wheel for the target, if the index has one."""
    name = Requirement(wanted.requirement).name
    try:
        (pin,) = resolve_wheels(fetcher, [name], target, python, dependencies=False)
    except OrtbuildError:
        return None
    return (
        f"The newest release that has such a wheel is {name}=={pin.version}. Choose that version or another `python`. "
        f"For this target alone, write `targets: {{{target.name}: {name}=={pin.version}}}` under `runtime`."
    )
