"""A model's inputs for the proof: the user's own, or seeded random ones that fit its dynamic shapes."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ortbuild.errors import BadInput
from ortbuild.models.info import InputSpec, ModelInfo
from ortbuild.models.probe.arrays import Array, Arrays, load

GIVE_INPUTS = "Save real inputs with numpy.savez(file, **{input_name: array}), and name it in `verify.inputs`."

_IMAGE_RANK = 4
_IMAGE_CHANNELS = 3
_SEQUENCE_DIMENSION = re.compile("seq|past|len")
# Exporters write these for dimensions that have nothing to do with one another.
_UNNAMED_DIMENSIONS = ("", "?", "None")
_SAMPLE_WORDS = ["alpha", "beta", "gamma"]
# numpy.savez gives this name to an array that was passed without one.
_UNNAMED_ARRAY = "arr_0"


class _Guess(NamedTuple):
    """Values for what a model leaves open about its inputs."""

    sequence_length: int
    image_side: int
    integer_bound: int


# These are tried in turn until the model accepts one.
_GUESSES = (
    _Guess(sequence_length=8, image_side=64, integer_bound=100),
    _Guess(sequence_length=16, image_side=224, integer_bound=2),
    _Guess(sequence_length=1, image_side=32, integer_bound=1),
)


class UserFeed(NamedTuple):
    """The contents of the user's .npz file."""

    inputs: Arrays
    expected_outputs: Arrays | None
    """None unless the file holds every output of the model."""


def seeded_feeds(model: ModelInfo) -> Iterator[Arrays]:
    """Yield sets of generated inputs to try in turn. They are the same on every call."""
    for spec in model.required_inputs:
        if spec.dtype is None:
            raise BadInput(f"No value can be generated for the input `{spec.name}` of {model.path.name}.", GIVE_INPUTS)

    for guess in _GUESSES:
        generator = np.random.default_rng(0)
        named_sizes: dict[str, int] = {}
        feed = {}
        for spec in model.required_inputs:
            shape = _concrete_shape(spec, guess, named_sizes)
            feed[spec.name] = _random_values(spec, shape, guess.integer_bound, generator)
        yield feed


def _concrete_shape(spec: InputSpec, guess: _Guess, named_sizes: dict[str, int]) -> list[int]:
    """Return the input's shape with a size for each dynamic dimension.

    `named_sizes` collects the choices, so that dimensions with the same name get the same size in every input.
    """
    declared_shape = spec.shape
    if declared_shape is None:  # any rank will do
        declared_shape = ("",)

    shape = []
    for axis, dimension in enumerate(declared_shape):
        if isinstance(dimension, int):
            shape.append(dimension)
            continue
        size = _guess_size(dimension.lower(), axis, declared_shape, guess)
        if dimension not in _UNNAMED_DIMENSIONS:
            size = named_sizes.setdefault(dimension, size)
        shape.append(size)
    return shape


def _guess_size(name: str, axis: int, declared_shape: tuple[int | str, ...], guess: _Guess) -> int:
    """Return a size for a dynamic dimension, going by its name and its position."""
    if axis == 0 or "batch" in name:
        return 1
    if len(declared_shape) < _IMAGE_RANK or _SEQUENCE_DIMENSION.search(name):
        return guess.sequence_length

    # A fixed last dimension is likely to be the channels. Otherwise they follow the batch.
    is_channels_first = isinstance(declared_shape[-1], str)
    if "chan" in name or (axis == 1 and is_channels_first):
        return _IMAGE_CHANNELS
    return guess.image_side


def _random_values(spec: InputSpec, shape: list[int], integer_bound: int, generator: np.random.Generator) -> Array:
    dtype = np.dtype(spec.dtype)
    name = spec.name.lower()
    if dtype.kind == "O":  # strings
        return np.asarray(generator.choice(_SAMPLE_WORDS, shape))
    if "mask" in name:
        return np.ones(shape, dtype)
    if dtype.kind == "f":
        return np.asarray(generator.random(shape), dtype)

    # Like booleans, a language model's token types and segment ids are 0 or 1.
    is_binary = dtype.kind == "b" or "type" in name or "segment" in name
    bound = 2 if is_binary else integer_bound
    return np.asarray(generator.integers(0, bound, shape), dtype)


def read_user_feed(model: ModelInfo, file: Path) -> UserFeed:
    """Read an .npz file, and check it against the model's inputs and outputs."""
    try:
        arrays = load(str(file))
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise BadInput(f"{file} is not an .npz file of plain arrays.", GIVE_INPUTS) from error

    specs = {spec.name: spec for spec in model.inputs}
    required_names = [name for name, spec in specs.items() if spec.required]
    if list(arrays) == [_UNNAMED_ARRAY] and len(required_names) == 1:
        arrays = {required_names[0]: arrays[_UNNAMED_ARRAY]}

    missing_names = set(required_names) - set(arrays)
    unknown_names = set(arrays) - set(specs) - set(model.outputs)
    if missing_names or unknown_names:
        raise BadInput(
            f"{file} holds {', '.join(arrays)}, and {model.path.name} takes {', '.join(required_names)}.",
            GIVE_INPUTS,
        )

    inputs = {}
    for name, array in arrays.items():
        if name in specs:
            inputs[name] = _convert_to_input_type(array, specs[name], file)

    expected_outputs = None
    if all(name in arrays for name in model.outputs):
        expected_outputs = {name: arrays[name] for name in model.outputs}
    return UserFeed(inputs, expected_outputs)


def _convert_to_input_type(array: Array, spec: InputSpec, file: Path) -> Array:
    """Return the array in the type that the model takes.

    NumPy makes float64 and int64 unless told otherwise, so another type is not the user's mistake.
    Floats may be rounded. Integers must keep their values.
    """
    if spec.dtype in (None, "object"):
        return array

    is_numeric = array.dtype.kind in "biuf"
    if is_numeric:
        converted = array.astype(spec.dtype)
        if converted.dtype.kind == "f" or np.array_equal(converted, array):
            return converted
    raise BadInput(f"{file}: `{spec.name}` is {array.dtype}, and the model takes {spec.dtype}.", GIVE_INPUTS)
