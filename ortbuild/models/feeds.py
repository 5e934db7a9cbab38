"""A model's inputs for the proof: the user's own, or seeded random ones that fit its dynamic shapes."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ortbuild.errors import BadInput
from ortbuild.models.comparison import is_all_nan
from ortbuild.models.info import InputSpec, ModelInfo
from ortbuild.models.probe.arrays import Array, Arrays, load
from ortbuild.progress import log

_GIVE_INPUTS = "Save real inputs with numpy.savez(file, **{input_name: array}), and name it in `verify.inputs`."
_IMAGE_RANK = 4
_IMAGE_CHANNELS = 3
_PATCH_SIDE = 8
_BRIGHTEST_PIXEL = 255
_MORE_SEQUENCE_LENGTHS = (16, 16, 24, 32, 48, 64, 96, 128)
_SEQUENCE_DIMENSION = re.compile("seq|past|len")
# Exporters write these for dimensions that have nothing to do with one another.
_UNNAMED_DIMENSIONS = ("", "?", "None")
_SAMPLE_WORDS = ["alpha", "beta", "gamma"]
# numpy.savez gives this name to an array that was passed without one.
_UNNAMED_ARRAY = "arr_0"


class NeedsInputs(BadInput):
    """The inputs at hand do not serve the model."""

    def __init__(self, message: str, fix: str = _GIVE_INPUTS) -> None:
        super().__init__(message, fix)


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
            raise NeedsInputs(f"No value can be generated for the input `{spec.name}` of {model.path.name}.")

    for guess in _GUESSES:
        yield _generate(model, guess, np.random.default_rng(0))


def _generate(model: ModelInfo, guess: _Guess, generator: np.random.Generator) -> Arrays:
    named_sizes: dict[str, int] = {}
    feed = {}
    for spec in model.required_inputs:
        shape = _concrete_shape(spec, guess, named_sizes)
        feed[spec.name] = _random_values(spec, shape, guess.integer_bound, generator)
    return feed


def similar_feeds(model: ModelInfo, accepted: Arrays) -> Iterator[Arrays]:
    """Yield more inputs like generated ones that the model has accepted. It may refuse those with longer sequences.

    A quantized model can agree on one input and not on the next, where one value is rounded to the other side.
    """
    generator = np.random.default_rng(1)
    shapes = [array.shape for array in accepted.values()]
    for length in _MORE_SEQUENCE_LENGTHS:
        guess = _GUESSES[0]._replace(sequence_length=length)
        longer = _generate(model, guess, generator)
        if [array.shape for array in longer.values()] != shapes:
            yield longer
        yield {name: _redrawn(array, generator) for name, array in accepted.items()}


def _redrawn(array: Array, generator: np.random.Generator) -> Array:
    """Return other values from the same range."""
    if not array.size:
        return array
    if array.dtype.kind == "f":
        return np.asarray(generator.uniform(array.min(), array.max(), array.shape), array.dtype)
    return np.asarray(generator.choice(array.ravel(), array.shape))


def louder_feeds(feed: Arrays) -> Iterator[Arrays]:
    """Yield variants of generated inputs, for a model that finds nothing in them, as a detector may."""
    # The other inputs are ids, masks, or settings such as a threshold.
    signals = {}
    for name, array in feed.items():
        if array.dtype.kind == "f" and array.ndim > 1 and "mask" not in name.lower():
            signals[name] = array
    if not signals:
        return

    yield feed | {name: array * 2 - 1 for name, array in signals.items()}
    yield feed | {name: _in_patches(array) * _BRIGHTEST_PIXEL for name, array in signals.items()}


def _in_patches(array: Array) -> Array:
    """Return the array with runs of equal values along its long axes. In an image, those are squares with edges."""
    for axis, size in enumerate(array.shape):
        if size > _PATCH_SIDE:
            patch_starts = np.arange(size) // _PATCH_SIDE * _PATCH_SIDE
            array = array.take(patch_starts, axis)
    return array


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
    arrays = _read_arrays(file)

    specs = {spec.name: spec for spec in model.inputs}
    required_names = [name for name, spec in specs.items() if spec.required]
    if list(arrays) == [_UNNAMED_ARRAY] and len(required_names) == 1:
        arrays = {required_names[0]: arrays[_UNNAMED_ARRAY]}

    missing_names = set(required_names) - set(arrays)
    unknown_names = set(arrays) - set(specs) - set(model.outputs)
    if missing_names or unknown_names:
        raise NeedsInputs(f"{file} holds {', '.join(arrays)}, and {model.path.name} takes {', '.join(required_names)}.")

    inputs = {}
    for name, array in arrays.items():
        if name in specs:
            inputs[name] = _convert(array, specs[name].dtype, f"{file}: `{name}`")
    return UserFeed(inputs, _expected_outputs(model, arrays, file))


def _read_arrays(file: Path) -> Arrays:
    message = f"{file} is not an .npz file of plain arrays."
    try:
        arrays = load(str(file))
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise NeedsInputs(message) from error

    # NumPy returns the bytes of a member that is no array.
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise NeedsInputs(message)
    return arrays


def _expected_outputs(model: ModelInfo, arrays: Arrays, file: Path) -> Arrays | None:
    missing_names = [name for name in model.outputs if name not in arrays]
    if missing_names:
        if len(missing_names) < len(model.outputs):
            log.warning("The outputs in %s are not used, since it lacks %s.", file, ", ".join(missing_names))
        return None

    fix = "Save the outputs of a run that works, or leave them out to compare with the official runtime."
    outputs = {}
    for name, dtype in model.outputs.items():
        if dtype is None:
            raise BadInput(f"{file}: an array cannot stand for `{name}`, which is no plain tensor.", fix)
        outputs[name] = _convert(arrays[name], dtype, f"{file}: `{name}`")

    if is_all_nan(outputs):
        raise BadInput(f"{file}: every expected output is NaN, which proves nothing.", fix)
    return outputs


def _convert(array: Array, dtype: str | None, where: str) -> Array:
    """Return the array in the type that the model has for it. An error message starts with `where`.

    NumPy makes float64 and int64 unless told otherwise, so another type is not the user's mistake.
    Floats may be rounded. Integers must keep their values.
    """
    if dtype is None:
        return array

    is_text = dtype == "object"
    if is_text and array.dtype.kind == "U":
        return array
    if is_text and array.dtype.kind == "S":
        return np.asarray(np.char.decode(array, "utf-8", errors="replace"))

    if not is_text and array.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):  # NaN as an integer, which the next check refuses
            converted = array.astype(dtype)
        if converted.dtype.kind == "f" or np.array_equal(converted, array):
            return converted

    wanted = "text" if is_text else dtype
    raise BadInput(f"{where} is {array.dtype}, and the model has {wanted} there.", "Save it with the model's type.")
