import re
from pathlib import Path

import numpy as np
import pytest
from support import models
from support.chance import seeds

from ortbuild.errors import BadInput
from ortbuild.models.comparison import compare, shows_arithmetic, zeros_would_pass
from ortbuild.models.feeds import read_user_feed
from ortbuild.models.info import read_model
from ortbuild.models.tolerance_advice import tolerance_advice
from ortbuild.models.tolerances import Tolerances, tolerances_for
from ortbuild.recipe import VerifySettings

SCORES = np.array([[0.6, 0.25, 0.1, 0.05], [0.1, 0.2, 0.3, 0.4]], np.float32)


def tolerances(**settings):
    return tolerances_for(Path("m.onnx"), VerifySettings(models={"m.onnx": settings}))


def mismatch(actual, expected, **settings):
    return compare({"y": np.asarray(actual)}, {"y": np.asarray(expected)}, tolerances(**settings)).mismatch


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (SCORES.astype(np.float16), SCORES, "is float16 in place of float32"),
        (np.int32([1]), np.int64([1]), "is int32 in place of int64"),
        ([1.0], ["one"], "is float64 in place of text"),
        (["one"], [1.0], "is text in place of float64"),
        (["one", "two"], ["one", "three"], "1 of 2 values"),
        ([True], [False], "1 of 1 values"),
        (SCORES[:1], SCORES, "has the shape (1, 4) in place of (2, 4)"),
        ([np.nan, 1], [0.0, 1], "NaN or infinity"),
        ([np.inf, 1], [-np.inf, 1], "NaN or infinity"),
        (np.float32(1), np.float32(np.nan), "NaN or infinity"),
    ],
)
def test_no_tolerance_excuses_a_type_a_shape_a_label_or_a_nan(actual, expected, words):
    for settings in ({"atol": 100}, {"min_cosine": 0.1}, {"top_k": 1}):
        assert words in mismatch(actual, expected, **settings)
    advice = tolerance_advice({"y": np.asarray(actual)}, {"y": np.asarray(expected)}, tolerances())
    assert advice == "No tolerance would pass."


@pytest.mark.parametrize("settings", [{"rtol": 0, "atol": 0}, {"min_cosine": 1}, {"top_k": 9}])
@pytest.mark.parametrize(
    "array", [SCORES, [np.nan, -np.inf, 2], np.zeros((2, 3)), np.zeros((0, 4)), 3.5, ["a"], np.uint8([7, 7, 9])]
)
def test_an_array_agrees_with_itself(array, settings):
    assert mismatch(array, array, **settings) is None


def test_min_cosine_judges_each_row_in_place_of_each_value():
    assert mismatch(SCORES * 1.05, SCORES, min_cosine=0.999) is None
    assert "values of `y` differ" in mismatch(SCORES * 1.05, SCORES, min_cosine=0.999, rtol=0.01)

    small_row_reversed = np.array([[1000, 2000], [2, 1.0]])
    assert "cosine similarity of only 0.8" in mismatch(small_row_reversed, [[1000, 2000], [1, 2.0]], min_cosine=0.99)
    assert mismatch([[2.0]], [[1.0]], min_cosine=0.99)


def test_top_k_asks_for_the_same_order_and_gives_ties_no_benefit():
    last_two_swapped = np.float32([[0.6, 0.25, 0.05, 0.1], SCORES[1]])
    assert mismatch(last_two_swapped, SCORES, top_k=2) is None
    assert "place 3 from the top" in mismatch(last_two_swapped, SCORES, top_k=3)
    assert mismatch([0.0, 0, 0], [0.8, 0.1, 0.1], top_k=1)
    assert mismatch([0.5, 0.50001], [0.50001, 0.5], top_k=1) is None


def test_quantized_outputs_take_a_tolerance():
    assert mismatch(np.uint8([0, 255]), np.uint8([1, 254]))
    assert mismatch(np.uint8([0, 255]), np.uint8([1, 254]), atol=1) is None


@pytest.mark.parametrize("array", [[5e-5, 0], np.int64([0, 0]), [False], [""], np.zeros((0, 4)), [np.nan, 0]])
def test_zeros_would_pass_for_a_mute_output(array):
    assert zeros_would_pass({"y": np.asarray(array)}, tolerances())
    assert not zeros_would_pass({"y": np.asarray(array), "z": SCORES}, tolerances())


def test_labels_constants_and_saturated_values_hide_the_arithmetic():
    for array in ([3, 7], [0.5, 0.5], [0.9999, 0.0001], [np.nan], [], [320.5] * 4 + [1e-6] * 80):
        assert not shows_arithmetic(np.asarray(array))
    assert shows_arithmetic(SCORES)
    assert shows_arithmetic(np.asarray(0.5))


@pytest.mark.parametrize("chance", list(seeds(20)))
def test_every_advised_tolerance_passes(chance):
    generator = np.random.default_rng(chance.getrandbits(32))
    expected = generator.normal(size=(3, 20)) * 10 ** generator.uniform(0, 4)
    actual = expected * (1 + generator.normal(size=expected.shape) * 10 ** generator.uniform(-2.5, -1))

    advice = tolerance_advice({"y": actual}, {"y": expected}, tolerances())
    settings = re.findall(r"`(\w+): (.*?)`", advice)
    assert [name for name, _ in settings] == ["atol", "rtol", "min_cosine"]
    for name, limit in settings:
        assert mismatch(actual, expected, **{name: limit}) is None


def test_advice_warns_of_a_tolerance_that_accepts_anything():
    assert "which zeros would pass too" in tolerance_advice({"y": SCORES * 0}, {"y": SCORES}, tolerances())
    assert "more than rounding explains" in tolerance_advice({"y": SCORES[::-1]}, {"y": SCORES}, tolerances())


def test_a_models_settings_are_merged_over_the_general_ones():
    verify = VerifySettings(atol=0.5, models={"*.onnx": {"rtol": 0.1}, "b": {"top_k": 2}, "c.onnx": {"compare": False}})
    assert tolerances_for(Path("a.onnx"), verify) == Tolerances(rtol=0.1, atol=0.5)
    assert tolerances_for(Path("b.onnx"), verify).in_use() == {"rtol": 0.1, "atol": 0.5, "top_k": 2}
    assert tolerances_for(Path("c.onnx"), verify) is None


@pytest.mark.parametrize(
    ("expected", "words"),
    [
        (np.full((1, 300), np.nan), "every expected output is NaN"),
        (np.array(["cat"]), "`y` is <U3, and the model has float32"),
        (np.ones((1, 300), complex), "`y` is complex128"),
        (np.array(["2020-01-01"], "datetime64[D]"), "`y` is datetime64"),
        (np.array([None]), "not an .npz file of plain arrays"),
    ],
)
def test_expected_outputs_that_cannot_be_compared_are_refused(expected, words):
    np.savez("m.npz", x=np.ones((1, 4)), y=expected)
    with pytest.raises(BadInput, match=words):
        read_user_feed(read_model(models.matmul()), Path("m.npz"))


def test_expected_outputs_get_the_models_type():
    np.savez("m.npz", x=np.ones((1, 4)), y=np.ones((1, 300)))
    assert read_user_feed(read_model(models.matmul()), Path("m.npz")).expected_outputs["y"].dtype == np.float32
