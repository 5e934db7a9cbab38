from pathlib import Path

import pytest

from ortbuild.errors import BadInput
from ortbuild.models.operator_set import merge_operator_sets, read_config

FLOAT_CAST = 'Cast{"inputs": {"0": ["float"]}, "outputs": {"0": ["int64_t"]}}'
GLOBAL = "!globally_allowed_types;"


def merge(*texts):
    for number, text in enumerate(texts):
        Path(f"{number}.config").write_text(text, encoding="utf-8", newline="")
    return merge_operator_sets([read_config(Path(f"{number}.config")) for number in range(len(texts))]).as_config()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["\ufeff# mine\r\nai.onnx ; 11, 13 ; Conv ,\r\n", "ai.onnx;13;Relu"],
            "ai.onnx;11;Conv\nai.onnx;13;Conv,Relu\n",
        ),
        (
            [f"ai.onnx;13;{FLOAT_CAST},Abs", 'ai.onnx;13;Cast{"inputs": {"0": ["bool"]}}'],
            'ai.onnx;13;Abs,Cast{"inputs": {"0": ["bool", "float"]}, "outputs": {"0": ["int64_t"]}}\n',
        ),
        ([f"ai.onnx;13;{FLOAT_CAST}", "ai.onnx;11;Cast"], "ai.onnx;11;Cast\nai.onnx;13;Cast\n"),
        (
            ['ai.onnx;11;OneHot{"custom": [["a", "b", "c"]]}', 'ai.onnx;11;OneHot{"custom": [["a", "a", "a"]]}'],
            'ai.onnx;11;OneHot{"custom": [["a", "a", "a"], ["a", "b", "c"]]}\n',
        ),
        ([f"{GLOBAL}float\nai.onnx;13;Add", f"{GLOBAL}bool"], f"{GLOBAL}bool,float\nai.onnx;13;Add\n"),
        ([f"{GLOBAL}bool\nai.onnx;13;Add", f"ai.onnx;13;{FLOAT_CAST}"], f"ai.onnx;13;Add,{FLOAT_CAST}\n"),
        (
            ["!no_ops_specified_means_all_ops_are_required", "ai.onnx;13;Add"],
            "!no_ops_specified_means_all_ops_are_required\n",
        ),
    ],
)
def test_a_merge_loses_no_operator_and_no_type(texts, expected):
    assert merge(*texts) == expected


@pytest.mark.parametrize("line", ["Conv,Relu", "ai.onnx;new;Conv", 'ai.onnx;13;Cast{"inputs": ', "!unknown"])
def test_a_wrong_line_is_named(line):
    with pytest.raises(BadInput, match=r"0\.config:2: "):
        merge(f"\n{line}")
