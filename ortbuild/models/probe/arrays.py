"""Named arrays in .npz files, without pickles."""

from __future__ import annotations

import zipfile
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]
    Arrays = dict[str, Array]
else:  # Python 3.8 cannot subscript these types
    Array = np.ndarray
    Arrays = dict


def load(file: str) -> Arrays:
    with np.load(file, allow_pickle=False) as archive:
        return {name: archive[name] for name in archive.files}


def save(file: str, arrays: Arrays) -> None:
    # numpy.savez cannot store an array named `file`.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            if array.dtype.kind == "O":  # strings as Python objects, which would need a pickle
                array = array.astype(str)
            with archive.open(zipfile.ZipInfo(name + ".npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def flatten_output(name: str, value: Any) -> Arrays:
    """Return a model's output as named arrays.

    Classic ML models return sequences and maps. Each of their elements becomes an array named `name[key]`.
    """
    if value is None:
        return {}
    if isinstance(value, int):  # NumPy's own choice of width depends on the platform
        return {name: np.asarray(value, np.int64)}
    if not isinstance(value, (list, dict)):
        return {name: np.asarray(value)}

    elements = value.items() if isinstance(value, dict) else enumerate(value)
    arrays: Arrays = {}
    for key, element in elements:
        arrays.update(flatten_output(f"{name}[{key}]", element))
    return arrays


def arrays_of_output(name: str, arrays: Arrays) -> Arrays:
    """Return the arrays that `flatten_output` made of one output."""
    return {key: array for key, array in arrays.items() if key == name or key.startswith(f"{name}[")}
