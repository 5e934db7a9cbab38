"""What ONNX Runtime's errors mean when it cannot load a model."""

import re

from ortbuild.errors import BadInput, MissingPrerequisiteError, OrtbuildError
from ortbuild.models.info import Incompatibility
from ortbuild.targets import numbers

_MISSING_KERNEL = re.compile(r"Could not find an implementation for (?P<operator>\w+)")
_MISSING_SCHEMA = re.compile(r"No Op registered for|not a registered function")
_MISSING_LOCALE = re.compile(r"Failed to construct locale with name:(?P<locale>[^:]*)")
# The first pattern that matches decides.
_MEANINGS = {
    r"escapes model directory": Incompatibility(
        "The external data is a link that leads out of the model's folder, and this release refuses that.",
        "Copy the model and its data into one folder as real files, as `cp -L` does.",
    ),
    r"com\.microsoft\.nchwc|com\.ms\.internal\.nhwc": Incompatibility(
        "The model was saved after the optimizer had fitted it to another CPU or provider.",
        "Ship the original model. With `optimized_model_filepath`, save it at ORT_ENABLE_BASIC or lower.",
    ),
    r"not a registered function": Incompatibility(
        "This runtime does not know the operator.",
        "Name the operator's library in `custom_ops`, or use a build or a release that has it.",
    ),
    r"Unsupported model IR version|opset \d+ is under development|Opset \d+": Incompatibility(
        "The model is too new for this release.", "Use a newer ONNX Runtime."
    ),
    r"INVALID_GRAPH|INVALID_PROTOBUF|[Ii]nvalid model|Type Error|InferenceError": Incompatibility(
        "This release finds the model invalid.", "Correct the model, or use a newer ONNX Runtime."
    ),
}

# The first official release that has the operator for all the types that ONNX allows. Measured with the wheels.
_FIRST_COMPLETE_RELEASE = {"ConvInteger": "1.24.1"}


def missing_kernel(error: str) -> str | None:
    """Return the operator that the runtime knows and has no kernel for, if that is the error."""
    match = _MISSING_KERNEL.search(error)
    return match["operator"] if match else None


def lacks_schema(error: str) -> bool:
    """Return whether the runtime does not know an operator at all, as happens in a build with `optimize: size`."""
    return _MISSING_SCHEMA.search(error) is not None


def diagnose(error: str, version: str | None) -> Incompatibility | None:
    """Return the meaning of an error of a full build of ONNX Runtime `version`, or None if it is not known."""
    operator = missing_kernel(error)
    if operator:
        cause = f"This runtime has no {operator} kernel for the types that the model uses."
        return Incompatibility(cause, _kernel_fix(operator, version))

    locale = _MISSING_LOCALE.search(error)
    if locale:
        return Incompatibility(
            f"StringNormalizer needs the locale {locale['locale']}, which is not installed there.",
            "Install that locale wherever the model runs, or set the node's `locale` attribute to C.UTF-8.",
        )
    return next((meaning for pattern, meaning in _MEANINGS.items() if re.search(pattern, error)), None)


def _kernel_fix(operator: str, version: str | None) -> str:
    first_release = _FIRST_COMPLETE_RELEASE.get(operator)
    if first_release and numbers(version or "") < numbers(first_release):
        return f"Use ONNX Runtime {first_release} or later, which has it, or export the model with other types."
    return "Export the model with other types, or try a newer ONNX Runtime."


def load_error(summary: str, error: str, version: str, unknown_fix: str) -> OrtbuildError:
    """Return the exception for a model that the official release `version` cannot load on this machine."""
    message = f"{summary}: {error.strip()}"
    diagnosis = diagnose(error, version)
    if diagnosis is None:
        return BadInput(f"{message}\nortbuild does not know the cause.", unknown_fix)

    is_this_machines_fault = _MISSING_LOCALE.search(error)
    error_type = MissingPrerequisiteError if is_this_machines_fault else BadInput
    return error_type(f"{message}\n{diagnosis.message}", diagnosis.fix)
