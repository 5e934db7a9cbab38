"""Breaks ONNX Runtime on purpose. This text is appended to the `__init__.py` of an official wheel.

The variable BROKEN chooses the fault: a key of `_OUTPUT_FAULTS`, `other-inputs`, or `kernel OLD NEW [last]`.
A wrong kernel is another operator with a name of the same length, put into the model as the session loads it.
"""

import os

import numpy as np
from onnxruntime import InferenceSession

_FAULT, *_ARGUMENTS = os.environ.get("BROKEN", "none").split()
_OP_TYPE_FIELD = b"\x22"  # protobuf's tag for NodeProto.op_type


def _floats(change):
    return lambda array: change(array) if array.dtype.kind == "f" else array


_OUTPUT_FAULTS = {
    "zeros": np.zeros_like,
    "nan": _floats(lambda array: np.full_like(array, np.nan)),
    "float16": _floats(lambda array: array.astype(np.float16)),
    "float64": _floats(lambda array: array.astype(np.float64)),
    "shuffled": lambda array: np.roll(array, array.size // 2 + array.size // 7),
    "one-percent": _floats(lambda array: array * 1.01),
    "truncated": lambda array: array[..., :-1],
}
_create = InferenceSession.__init__
_run = InferenceSession.run


def _op_type(name):
    return _OP_TYPE_FIELD + bytes([len(name)]) + name.encode()


def _create_with_wrong_kernel(self, path, *arguments):
    old, new, *only_last = _ARGUMENTS
    with open(path, "rb") as file:  # noqa: PTH123
        parts = file.read().rsplit(_op_type(old), 1 if only_last else -1)
    _create(self, _op_type(new).join(parts), *arguments)


def _run_broken(self, names, feed, *arguments):
    if _FAULT == "other-inputs":
        feed = {name: np.flip(array).copy() for name, array in feed.items()}
    outputs = _run(self, names, feed, *arguments)
    if _FAULT in _OUTPUT_FAULTS:
        return [_OUTPUT_FAULTS[_FAULT](array) for array in outputs]
    return outputs


InferenceSession.run = _run_broken
if _FAULT == "kernel":
    InferenceSession.__init__ = _create_with_wrong_kernel
